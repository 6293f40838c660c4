import { createHmac, randomBytes } from "node:crypto";
import { join } from "node:path";
import {
  findFreePort,
  repositoryRoot,
  type RunningProcess,
  startServer,
  stopProcess,
} from "../processes.ts";
import type { TlsIdentity } from "./certificates.ts";

/** Azurite's in-memory blob service on loopback. With `tls`, it also accepts bearer tokens. */
export class Azurite {
  readonly account = "testaccount";
  readonly key = randomBytes(64).toString("base64");
  readonly container = "lake";
  port = 0;
  private process?: RunningProcess;

  static async start(tls?: TlsIdentity) {
    const azurite = new Azurite();
    azurite.port = await findFreePort();
    const command = [
      process.execPath,
      join(repositoryRoot, "node_modules/azurite/dist/src/blob/main.js"),
      ...["--blobHost", "127.0.0.1", "--blobPort", String(azurite.port)],
      ...["--inMemoryPersistence", "--disableTelemetry", "--silent"],
      ...(tls ? ["--oauth", "basic", "--cert", tls.certificate, "--key", tls.key] : []),
    ];
    const env = { AZURITE_ACCOUNTS: `${azurite.account}:${azurite.key}` };
    azurite.process = await startServer(command, azurite.port, { env });
    if (!tls) await azurite.sendRequest("PUT", "", undefined, {}, "&restype=container");
    return azurite;
  }

  /** Creates an account SAS token with the permissions `sp`. */
  createSasToken(sp = "rwdlac") {
    const [sv, ss, srt, se] = ["2019-12-12", "b", "sco", "2099-01-01T00:00:00Z"];
    const sig = createHmac("sha256", Buffer.from(this.key, "base64"))
      .update([this.account, sp, ss, srt, "", se, "", "", sv, ""].join("\n"))
      .digest("base64");
    return String(new URLSearchParams({ sv, ss, srt, sp, se, sig }));
  }

  private sendRequest(
    method: string,
    name: string,
    body?: string | Buffer,
    headers = {},
    query = "",
  ) {
    const path = name && "/" + name.split("/").map(encodeURIComponent).join("/");
    const url = `http://127.0.0.1:${this.port}/${this.account}/${this.container}${path}`;
    return fetch(`${url}?${this.createSasToken()}${query}`, { method, body, headers });
  }

  async put(name: string, content: string | Buffer, headers = {}) {
    const response = await this.sendRequest("PUT", name, content, {
      "x-ms-blob-type": "BlockBlob",
      ...headers,
    });
    if (!response.ok) throw new Error(await response.text());
  }

  async get(name: string) {
    const response = await this.sendRequest("GET", name);
    return response.ok ? Buffer.from(await response.arrayBuffer()) : undefined;
  }

  stop() {
    return stopProcess(this.process!, "SIGKILL");
  }
}
