import { globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { buildDirectory, type Penstock } from "./penstock.ts";
import { runChecked, repositoryRoot } from "./processes.ts";

export const documentationPages = [
  "README.md",
  ...globSync("docs/**/*.md", { cwd: repositoryRoot }).sort(),
];

export const readPage = (page: string) => readFileSync(join(repositoryRoot, page), "utf8");

/** Returns the fenced code blocks of `page`, with backslash continuation lines joined. */
export const parseCodeBlocks = (page: string) =>
  [...readPage(page).matchAll(/^```(\w+)\n([^]*?)^```/gm)].map(([, language, text]) => ({
    language,
    text: text.replace(/\\\n */g, ""),
  }));

export const findCodeBlocks = (page: string, requestedLanguage: string) =>
  parseCodeBlocks(page).flatMap(({ language, text }) =>
    language === requestedLanguage ? [text] : [],
  );

/** Runs `script` with the built programs on PATH. Throws at the first failing command. */
export const runBash = (penstock: Penstock, script: string, cwd = penstock.workspace, input = "") =>
  runChecked(["bash", "-eo", "pipefail", "-c", script], {
    cwd,
    env: { ...penstock.env, PATH: `${buildDirectory}/bin:${penstock.env.PATH}` },
    input,
  });

export type PageRunOptions = {
  /** The workspace directory. */
  cwd?: string;
  /** The standard input for commands that prompt for a secret. */
  secret?: string;
  /** Transforms a shell block before it runs. */
  transformScript?: (script: string) => string;
};

/**
 * Runs the examples of `page` in order: saves each SQL block whose first line names a file, and
 * runs each shell block. Returns the commands' standard output.
 */
export async function runPageExamples(
  penstock: Penstock,
  page: string,
  options: PageRunOptions = {},
) {
  const { cwd = penstock.workspace, secret, transformScript = String } = options;
  let output = "";
  for (const { language, text } of parseCodeBlocks(page)) {
    const file = /^-- (\S+\.sql)/.exec(text)?.[1];
    if (file) {
      mkdirSync(dirname(join(cwd, file)), { recursive: true });
      writeFileSync(join(cwd, file), text);
    }
    if (language === "sh") output += await runBash(penstock, transformScript(text), cwd, secret);
  }
  return output;
}
