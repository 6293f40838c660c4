import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Penstock } from "../support/penstock.ts";
import type { createDirectoryStore } from "../support/servers/directory-store.ts";

/** Defines tests for a store backed by a real directory, which can contain symbolic links. */
export function defineSymlinkGlobTests(context: {
  penstock: Penstock;
  store: ReturnType<typeof createDirectoryStore>;
}) {
  test("** does not follow symbolic links, so no row is duplicated", async () => {
    context.store.put("years/2031/a.csv", "id\n1\n");
    symlinkSync("2031", join(context.store.path, "years/latest"));
    symlinkSync(".", join(context.store.path, "years/loop"));
    for (const path of ["years/**/*.csv", "years/latest/*.csv"]) {
      expect(await context.penstock.queryRows("files", { path })).toEqual([{ id: 1 }]);
    }
  });
}
