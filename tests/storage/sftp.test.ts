import { chmodSync, mkdirSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { expectSuccess } from "../support/penstock.ts";
import { FaultProxy } from "../support/fault-proxy.ts";
import { createDirectoryStore } from "../support/servers/directory-store.ts";
import { SshServer } from "../support/servers/ssh.ts";
import {
  defineStorageTests,
  createStorageClient,
  writeGrantFlags,
} from "../support/storage-suite.ts";
import { defineByteNameTests } from "./byte-names.ts";
import { defineSymlinkGlobTests } from "./links.ts";

async function startStore(sftp = "") {
  const ssh = await SshServer.start({ sftp });
  const proxy = await FaultProxy.start(ssh.port);
  return {
    ...createDirectoryStore(ssh.getPath("data")),
    ssh,
    proxy,
    settings: { host: "127.0.0.1", port: proxy.port, user: ssh.user, folder: "data" },
    secret: ssh.privateKey,
    wrongSecret: "marker-wrong-password",
    stop: () => Promise.all([proxy.stop(), ssh.stop()]),
  };
}

defineStorageTests("sftp", startStore, { isRemote: true }, (context) => {
  const files = createStorageClient(() => context.penstock, "files");

  /** Starts a server with `options` and the file old.txt, and adds the connection `name` to it. */
  async function addServerConnection(name: string, options: string) {
    const store = await startStore(options);
    onTestFinished(async () => void (await store.stop()));
    store.put("old.txt", "old");
    await context.penstock.addConnection(
      name,
      "sftp",
      store.settings,
      store.ssh.password,
      writeGrantFlags,
    );
    return { store, ...createStorageClient(() => context.penstock, name) };
  }

  test("follows symbolic links only inside the root directory", async () => {
    const linksDirectory = join(context.store.path, "links");
    mkdirSync(linksDirectory);
    symlinkSync("../docs/hello.txt", join(linksDirectory, "inside"));
    symlinkSync(context.store.ssh.directory, join(linksDirectory, "up"));
    symlinkSync("nowhere", join(linksDirectory, "dangling"));
    expect(await files.listNames("links")).toEqual(["inside"]);
    expect(String(await files.downloadContent("links/inside"))).toBe("hello");
    expect((await files.downloadFile("links/up/outside.txt")).error).toBe(
      "path_outside_connection",
    );
    expect((await files.uploadContent("x", "links/up/a/new.txt")).error).toBe(
      "path_outside_connection",
    );
  });

  defineSymlinkGlobTests(context);
  defineByteNameTests(context);

  test("a replaced file keeps its permissions", async () => {
    const path = join(context.store.path, "private.txt");
    context.store.put("private.txt", "old");
    chmodSync(path, 0o600);
    expectSuccess(await files.uploadContent("new", "private.txt", "--overwrite"));
    expect(statSync(path).mode & 0o777).toBe(0o600);
  });

  test("replaces a file on a server without posix-rename", async () => {
    const { store, uploadContent } = await addServerConnection("plain", "-P posix-rename");
    expectSuccess(await uploadContent("new", "old.txt", "--overwrite"));
    expect(String(store.get("old.txt"))).toBe("new");
    expect(readdirSync(store.path)).toEqual(["old.txt"]);
  });

  test("without rename, an upload requires direct_upload and returns a warning", async () => {
    const { store, uploadContent } = await addServerConnection("strict", "-P posix-rename,rename");
    expect((await uploadContent("new", "old.txt", "--overwrite")).next_actions.join()).toContain(
      "direct_upload",
    );
    expect(readdirSync(store.path)).toEqual(["old.txt"]);
    expect(String(store.get("old.txt"))).toBe("old");

    expectSuccess(
      await context.penstock.runPenstockCli([
        "connections",
        "edit",
        "strict",
        "--set",
        "direct_upload=true",
      ]),
    );
    expect(
      expectSuccess(await uploadContent("new", "old.txt", "--overwrite")).warnings.join(),
    ).toContain("directly");
    expect(String(store.get("old.txt"))).toBe("new");
  });

  test("the host key is pinned when the connection is saved", async () => {
    const { store, runOperation, browsePath } = await addServerConnection("pinned", "");
    expectSuccess(await runOperation("test"));
    await store.ssh.replaceHostKey();
    expect((await browsePath("")).error).toBe("host_key_changed");
    expect(store.ssh.getLog()).not.toContain("Accepted");
  });
});
