import { existsSync, globSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { runBash, documentationPages, readPage } from "../support/documentation.ts";
import { Penstock } from "../support/penstock.ts";
import { repositoryRoot } from "../support/processes.ts";

const guides = globSync("src/**/*.md", { cwd: repositoryRoot });

// examples.test.ts runs the examples. This test also covers skipped examples and inline commands.
test("every command in the documentation and the guides uses an existing subcommand and options", async ({
  onTestFinished,
}) => {
  const commands = [...documentationPages, ...guides].flatMap((page) => {
    const text = readPage(page).replaceAll("\\\n", " ").replaceAll("<connection>", "shop");
    const codeSpans = [...text.matchAll(/^```\w*\n([^]*?)^```|^ {4}(.*)|`([^`]+)`/gm)].map(
      ([, fencedCode, indentedCode, inlineCode]) =>
        fencedCode ?? indentedCode ?? inlineCode.replace(/\s+|[[\]]/g, " "),
    );
    const commandPattern = /^(?:penstock|connection) [a-z](?:'[^']*'|"[^"]*"|[^#|<>;&\n])*/gm;
    return codeSpans.join("\n").match(commandPattern) ?? [];
  });
  expect(commands.length).toBeGreaterThan(150);

  const penstock = new Penstock();
  onTestFinished(() => penstock.dispose());
  // Inline code may name an option without its value, which then consumes the first --help.
  const collectUsageErrors = (lines: string[]) =>
    runBash(
      penstock,
      lines.map((line) => `${line} --help --help 2>&1 >/dev/null || true`).join("\n"),
      penstock.root,
    );
  expect(await collectUsageErrors([...new Set(commands)])).toBe("");
  expect(await collectUsageErrors(["connection lsit", "penstock init --nmae x"])).toMatch(
    /lsit[^]*--nmae/,
  );
});

test.each(documentationPages)("the links of %s resolve", (page) => {
  const convertHeadingToAnchor = (heading: string) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  for (const [link, path, anchor] of readPage(page).matchAll(
    /\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g,
  )) {
    const target = path ? join(dirname(page), path) : page;
    expect(existsSync(join(repositoryRoot, target)), link).toBe(true);
    if (!anchor) continue;
    const anchors = [...readPage(target).matchAll(/^#+ (.*)/gm)].map((match) =>
      convertHeadingToAnchor(match[1]),
    );
    expect(anchors, link).toContain(anchor);
  }
});

test("the source files named in the architecture page exist", () => {
  const sourceFiles = [...readPage("docs/architecture.md").matchAll(/`([\w/]+\.(?:cc|h))`/g)].map(
    (match) => match[1],
  );
  expect(sourceFiles.length).toBeGreaterThan(10);
  expect(sourceFiles.filter((file) => !existsSync(join(repositoryRoot, "src", file)))).toEqual([]);
});
