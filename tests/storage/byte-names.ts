import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectSuccess, type Penstock } from "../support/penstock.ts";
import { createStorageClient } from "../support/storage-suite.ts";

/** Defines tests for a store backed by a real directory, where a name may be arbitrary bytes. */
export function defineByteNameTests(context: { penstock: Penstock; store: { path: string } }) {
  test("a non-UTF-8 name is listed as a path that every operation accepts", async () => {
    const files = createStorageClient(() => context.penstock, "files");
    const directory = join(context.store.path, "latin/ann\xE9e");
    mkdirSync(Buffer.from(directory, "latin1"), { recursive: true });
    const getPath = (name: string) => Buffer.from(join(directory, name), "latin1");
    // The first and third names are Latin-1, the second has a literal backslash, and the last is
    // UTF-8.
    const names = ["caf\xE9.csv", "caf\\xe9.csv", "caf\xE8.csv", "caf\xC3\xA9.csv"];
    names.forEach((name, id) => writeFileSync(getPath(name), `id\n${id}\n`));
    const paths = ["caf\\xe9", "caf\\x5cxe9", "caf\\xe8", "café"].map(
      (stem) => `latin/ann\\xe9e/${stem}.csv`,
    );

    const [listedDirectory] = expectSuccess(await files.browsePath("latin")).data;
    const listedPaths = expectSuccess(await files.browsePath(listedDirectory.path)).data.map(
      ({ path }) => path,
    );
    expect(listedPaths.toSorted()).toEqual(paths.toSorted());
    for (const [id, path] of paths.entries()) {
      const { destination } = expectSuccess(await files.downloadFile(path));
      expect(await context.penstock.queryRows("DUCKDB", `FROM '${destination}'`)).toEqual([{ id }]);
      expect(await context.penstock.queryRows("files", { path })).toEqual([{ id }]);
    }
    const rows = await context.penstock.queryRows("files", {
      path: "latin/**/*.csv",
      options: { filename: true },
    });
    expect(rows.toSorted((a, b) => a.id - b.id)).toEqual(
      paths.map((filename, id) => ({ id, filename })),
    );
    expect(expectSuccess(await files.uploadContent("new", paths[0])).path).toBe(paths[0]);
    expect(readFileSync(getPath(names[0]), "utf8")).toBe("new");
  });
}
