// Fails if a file below src/ includes a header of a target that its CMakeLists.txt does not declare,
// or if the declared dependencies form a cycle.
//
//   node scripts/check-includes.ts BUILD_DIRECTORY/dependencies.txt
import { globSync, readFileSync } from "node:fs";
import { dirname } from "node:path";

interface Target {
  name: string;
  dependencies: string[];
}

/** Each line is "PATH TARGET DEPENDENCY...", where PATH is a directory or one source file. */
function readTargetsByPath(dependencyFile: string): Map<string, Target> {
  const lines = readFileSync(dependencyFile, "utf8").trim().split("\n");
  return new Map(
    lines.map((line) => {
      const [path, name, ...dependencies] = line.trim().split(" ");
      return [path, { name, dependencies }];
    }),
  );
}

const targetsByPath = readTargetsByPath(process.argv[2]);
const targetsByName = new Map([...targetsByPath.values()].map((target) => [target.name, target]));

function findOwningTarget(path: string): Target | undefined {
  if (path === ".") return undefined;
  return targetsByPath.get(path) ?? findOwningTarget(dirname(path));
}

function findUndeclaredIncludes(file: string): string[] {
  const target = findOwningTarget(file);
  if (!target) return [`${file} belongs to no target.`];
  const allowedNames = [target.name, findOwningTarget(dirname(file))?.name, ...target.dependencies];
  return [...readFileSync(file, "utf8").matchAll(/^\s*#\s*include\s*["<](.+?)[">]/gm)].flatMap(
    ([, header]) => {
      if (header.includes("../")) return [`${file} includes ${header}; use its path below src/.`];
      const owner = findOwningTarget(`src/${header}`);
      if (!owner || allowedNames.includes(owner.name)) return [];
      return [`${file} includes ${header}, but ${target.name} does not declare ${owner.name}.`];
    },
  );
}

const visitedNames = new Set<string>();

function findCycles(name: string, ancestors: string[]): string[] {
  const chain = [...ancestors, name];
  if (ancestors.includes(name)) {
    return [`Dependency cycle: ${chain.slice(chain.indexOf(name)).join(" -> ")}.`];
  }
  if (visitedNames.has(name)) return [];
  visitedNames.add(name);
  return targetsByName.get(name)?.dependencies.flatMap((next) => findCycles(next, chain)) ?? [];
}

const errors = [
  ...globSync("src/**/*.{cc,h}").flatMap(findUndeclaredIncludes),
  ...[...targetsByName.keys()].flatMap((name) => findCycles(name, [])),
];
for (const error of errors) console.error(error);
process.exitCode = errors.length > 0 ? 1 : 0;
