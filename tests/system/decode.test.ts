import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { decodeText } from "../../system/decode.js";
import { folderWith, promptgrid, readLines } from "../support/cli.js";

test.each([
  ["windows-1252", "q;a\n¿Cuál es el año?;Mañana\nDon’t guess;5 €\n"],
  ["windows-1250", "q,a\nKteré město je největší?,Příbram\n"],
  ["windows-1251", "вопрос,ответ\nПривет мир,как дела у вас сегодня\n"],
  ["gbk", "问题,答案\n中国的首都是哪里,北京\n"],
  ["shift_jis", "質問,答え\n日本の首都はどこですか,東京\n"],
  ["utf-16be", "\ufeff问题"],
])("%s is recognized", (encoding, text) => {
  expect(decodeText(iconv.encode(text, encoding), "t.csv")).toBe(text.replace("\ufeff", ""));
});

test("UTF-16 with no mark is refused by name", () => {
  expect(() => decodeText(iconv.encode("q,a\né,x\n", "utf-16le"), "t.csv")).toThrow(/UTF-16 with no byte-order mark/);
});

test("init writes down the code page, and the task's encoding decides", async () => {
  const rows = iconv.encode("question;answer\nKtóre miasto leży nad Łódką?;Łódź\n", "windows-1250");
  const folder = folderWith({ "rows.csv": rows });
  await promptgrid(folder, "init rows.csv");
  const task = readFileSync(join(folder, "task.yaml"), "utf8");
  expect(task).toMatch(/^encoding: windows-1250/m);
  const runWith = (line: string) => {
    writeFileSync(join(folder, "task.yaml"), task.replace(/^encoding:.*/m, line));
    return promptgrid(folder, "run --dataset task.yaml --split all --model sim --out-dir out --fresh");
  };
  const traceWith = async (line: string) => {
    await runWith(line);
    return readFileSync(join(folder, `out/traces/${readLines(folder, "out/results.jsonl")[0].id}.json`), "utf8");
  };
  expect(await traceWith("")).toContain("leży nad Łódką");
  expect(await traceWith("encoding: windows-1252")).toContain("le¿y nad £ódk¹");
  expect(await runWith("encoding: polish")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/line \d+: encoding: give a code page/),
  });
});
