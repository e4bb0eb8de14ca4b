import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

export function newFile() {
  const folder = mkdtempSync(join(tmpdir(), "kanban-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, "cards.json");
}
