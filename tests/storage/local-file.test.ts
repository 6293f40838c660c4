import { existsSync, mkdirSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { createTempDirectory, getToolPath } from "../support/processes.ts";
import { buildSeccompFilter } from "../support/seccomp.ts";
import { createDirectoryStore } from "../support/servers/directory-store.ts";
import {
  defineStorageTests,
  createStorageClient,
  writeGrantFlags,
} from "../support/storage-suite.ts";
import { defineByteNameTests } from "./byte-names.ts";
import { defineSymlinkGlobTests } from "./links.ts";

function startStore() {
  const parent = createTempDirectory("local-file");
  const files = createDirectoryStore(join(parent, "data"));
  return {
    ...files,
    settings: { path: files.path },
    stop: () => rmSync(parent, { recursive: true }),
  };
}

defineStorageTests("local_file", startStore, {}, (context) => {
  const files = createStorageClient(() => context.penstock, "files");

  test("follows symbolic links only inside the root directory", async () => {
    const linksDirectory = join(context.store.path, "links");
    mkdirSync(linksDirectory);
    symlinkSync("../docs/hello.txt", join(linksDirectory, "inside"));
    symlinkSync("../..", join(linksDirectory, "up"));
    expect(await files.listNames("links")).toEqual(["inside"]);
    expect(String(await files.downloadContent("links/inside"))).toBe("hello");
    expect((await files.downloadFile("links/up/outside.txt")).error).toBe(
      "path_outside_connection",
    );
    expect((await files.uploadContent("x", "links/up/new.txt")).error).toBe(
      "path_outside_connection",
    );
  });

  defineSymlinkGlobTests(context);
  defineByteNameTests(context);

  test("a download fails if fsync fails, and leaves the old file unchanged", async () => {
    const { penstock } = context;
    const localPath = penstock.writeFile("unflushed.txt", "old");
    const filter = join(penstock.root, "filter");
    writeFileSync(filter, buildSeccompFilter("fsync", constants.errno.EIO));
    const script = `exec ${getToolPath("build", "bin/bwrap")} --dev-bind / / --seccomp 9 "$@" 9<${filter}`;
    // An open reader keeps the catalog's write-ahead log, so the audit record needs no fsync.
    const catalog = new DatabaseSync(join(penstock.home, "catalog.sqlite"));
    catalog.exec("SELECT count(*) FROM sqlite_schema");
    await penstock.runPenstockCli(["stop"]);
    penstock.commandPrefix = ["sh", "-c", script, "sh"];
    const result = await files
      .downloadFile("docs/hello.txt", "--local-path", localPath)
      .finally(() => {
        penstock.commandPrefix = [];
        catalog.close();
        return penstock.runPenstockCli(["stop"]);
      });
    expect(result).toMatchObject({
      error: "io_failed",
      message: expect.stringContaining(localPath),
    });
    expect(penstock.readFile(localPath)).toBe("old");
  });

  test("an interrupted copy leaves the old file unchanged", async () => {
    const { store, penstock } = context;
    const shortTimeoutFlags = ["--timeout", "0.01"];
    store.put("huge.bin", "");
    truncateSync(join(store.path, "huge.bin"), 2 ** 30);
    const localPath = penstock.writeFile("kept.bin", "old");
    expect(
      (await files.downloadFile("huge.bin", "--local-path", localPath, ...shortTimeoutFlags)).error,
    ).toBe("timeout");
    expect(penstock.readFile(localPath)).toBe("old");

    truncateSync(join(penstock.workspace, localPath), 2 ** 30);
    const overwriteFlags = [
      "--local-path",
      localPath,
      "--remote-path",
      "docs/hello.txt",
      "--overwrite",
    ];
    expect(
      (await files.runOperation("upload", ...overwriteFlags, ...shortTimeoutFlags)).error,
    ).toBe("timeout");
    expect(String(store.get("docs/hello.txt"))).toBe("hello");
    expect(await files.listNames("docs")).toEqual(["deep", "hello.txt"]);
  });

  test("rejects a directory that contains Penstock's home", async () => {
    const { penstock } = context;
    await expect(
      penstock.addConnection("wide", "local_file", { path: penstock.root }),
    ).rejects.toThrow(/catalog and secrets/);
  });

  test("an operator's symbolic link into a workspace does not make the agent's links trusted", async () => {
    const { store, penstock } = context;
    const [inner, alias] = [join(penstock.workspace, "inner"), join(penstock.root, "alias")];
    mkdirSync(inner);
    symlinkSync(penstock.workspace, alias);
    await penstock.addConnection("aliased", "local_file", { path: join(alias, "inner/") });
    expect((await penstock.runConnectionCli(["browse", "aliased"])).success).toBe(true);
    rmSync(inner, { recursive: true });
    symlinkSync(store.path, inner);
    expect((await penstock.runConnectionCli(["browse", "aliased"])).error).toBe("invalid_settings");
  });

  test("rejects an upload into .git, directly or through a symbolic link", async () => {
    const { store } = context;
    store.put("repo/.git/config", "old");
    symlinkSync(".git", join(store.path, "repo/link"));
    for (const path of ["repo/.git/config", "repo/link/config", "repo/link/hooks/pre-commit"]) {
      expect((await files.uploadContent("x", path, "--overwrite")).error).toBe(
        "path_outside_connection",
      );
    }
    expect(String(store.get("repo/.git/config"))).toBe("old");
    expect(existsSync(join(store.path, "repo/.git/hooks"))).toBe(false);
  });

  test("a root directory inside a workspace does not extend the agent's access", async () => {
    const { store, penstock } = context;
    const shared = join(penstock.workspace, "shared");
    mkdirSync(shared);
    await penstock.addConnection("shared", "local_file", { path: shared });
    rmSync(shared, { recursive: true });
    symlinkSync(store.path, shared);
    expect((await penstock.runConnectionCli(["browse", "shared"])).error).toBe("invalid_settings");

    await penstock.addConnection(
      "self",
      "local_file",
      { path: penstock.workspace },
      undefined,
      writeGrantFlags,
    );
    const workspaceClient = createStorageClient(() => penstock, "self");
    expect((await workspaceClient.uploadContent("x", "copy.txt")).success).toBe(true);
    for (const path of [".git/hooks/pre-commit", ".penstock/planted"]) {
      expect((await workspaceClient.uploadContent("x", path)).error).toBe(
        "path_outside_connection",
      );
      expect(existsSync(join(penstock.workspace, path))).toBe(false);
    }
  });
});
