import { expect, test } from "vitest";
import { openBoard } from "../server/board.js";
import { newFile } from "./files.js";

test("a new card is kept, in the first column", () => {
  const file = newFile();
  openBoard(file).add("Milk");
  expect(openBoard(file).cards.at(-1)).toMatchObject({ title: "Milk", column: "todo" });
});
