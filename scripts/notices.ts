// Prints the licenses of the third-party software in a Penstock installation.
//
//   node scripts/notices.ts TOOLCHAIN_DIRECTORY LIBRARY_DIRECTORY

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";

const [toolchainDirectory, libraryDirectory] = process.argv.slice(2);
const libraryFileNames = new Set(readdirSync(libraryDirectory));
// These packages are compiled in or copied, so they have no file in `libraryDirectory`.
const embeddedPackages = new Set([
  "bubblewrap",
  "cpp-httplib",
  "nlohmann_json",
  "sysroot_linux-64",
]);

const readJson = (path: string) => JSON.parse(readFileSync(path, "utf8"));

function readLicenseTexts(
  directory: string,
  fileNamePattern: RegExp,
  recursive: boolean,
): string[] {
  if (!existsSync(directory)) return [];
  return readdirSync(directory, { recursive, withFileTypes: true })
    .filter((entry) => entry.isFile() && fileNamePattern.test(entry.name))
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8").trim());
}

function printNotice(title: string, licenseTexts: string[]): void {
  console.log(`\n${"=".repeat(79)}\n${title}\n\n${licenseTexts.join("\n\n")}`);
}

console.log(`Penstock includes the software below. The libraries are conda-forge's builds, unchanged, and each
one's recipe there names its source. Those in lib/penstock can be replaced with your own builds.`);

for (const file of readdirSync(join(toolchainDirectory, "conda-meta")).filter((name) =>
  name.endsWith(".json"),
)) {
  const packageRecord = readJson(join(toolchainDirectory, "conda-meta", file));
  if (
    embeddedPackages.has(packageRecord.name) ||
    packageRecord.files.some((path: string) => libraryFileNames.has(basename(path)))
  ) {
    const licenseTexts = readLicenseTexts(
      join(packageRecord.extracted_package_dir, "info/licenses"),
      /./,
      true,
    );
    // GCC's runtime packages have no info/licenses; they install licenses under share/licenses.
    for (const path of licenseTexts.length > 0 ? [] : packageRecord.files) {
      if (path.startsWith("share/licenses/"))
        licenseTexts.push(readFileSync(join(toolchainDirectory, path), "utf8").trim());
    }
    printNotice(
      `${packageRecord.name} ${packageRecord.version} (${packageRecord.license})`,
      licenseTexts,
    );
  }
}

printNotice("The GNU GPL 3.0, to which GCC's runtime exception above adds", [
  readFileSync("packaging/GPL-3.0.txt", "utf8").trim(),
]);

type LockfileEntry = { version: string; license: string; dev?: boolean; devOptional?: boolean };
for (const [path, lockfileEntry] of Object.entries<LockfileEntry>(
  readJson("package-lock.json").packages,
)) {
  if (path === "" || lockfileEntry.dev || lockfileEntry.devOptional) continue;
  const name = path.split("node_modules/").at(-1);
  printNotice(
    `${name} ${lockfileEntry.version} (${lockfileEntry.license})`,
    readLicenseTexts(path, /^licen[cs]e/i, false),
  );
}
