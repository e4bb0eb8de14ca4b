import { existsSync, readFileSync, writeFileSync } from "node:fs";

const FIRST_CARDS = [
  { id: 1, title: "Write the docs", column: "todo" },
  { id: 2, title: "Fix the login", column: "doing" },
  { id: 3, title: "Pick a name", column: "done" },
];

export function openBoard(file) {
  const cards = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : structuredClone(FIRST_CARDS);
  const save = () => writeFileSync(file, JSON.stringify(cards));
  return {
    cards,
    add(title, column = "todo") {
      cards.push({ id: cards.length + 1, title, column });
      save();
    },
  };
}
