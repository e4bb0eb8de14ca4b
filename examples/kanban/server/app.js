import { randomUUID } from "node:crypto";
import express from "express";

export function createApp(board) {
  const app = express();
  const session = `session=${randomUUID()}`;
  app.use(express.json());

  app.post("/api/login", (request, response) => {
    if (request.body.name !== "ada" || request.body.password !== "demo") return response.sendStatus(401);
    response.set("Set-Cookie", `${session}; HttpOnly; Path=/; SameSite=Strict`).json({});
  });
  app.use((request, response, next) => {
    if (request.headers.cookie?.split("; ").includes(session)) next();
    else response.sendStatus(401);
  });

  app.get("/api/cards", (request, response) => response.json(board.cards));
  app.post("/api/cards", (request, response) => {
    board.add(request.body.title);
    response.json(board.cards);
  });
  return app;
}
