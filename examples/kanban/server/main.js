import { createApp } from "./app.js";
import { openBoard } from "./board.js";

const board = openBoard(process.env.CARDS_FILE ?? "cards.json");
createApp(board).listen(process.env.PORT ?? 3001, "127.0.0.1", (error) => {
  if (error) throw error;
});
