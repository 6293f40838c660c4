import { createHash, createHmac } from "node:crypto";
import { rmSync } from "node:fs";
import {
  findFreePort,
  createTempDirectory,
  type RunningProcess,
  startServer,
  stopProcess,
  getToolPath,
  waitUntil,
} from "../processes.ts";

const encodeUriSegment = (text: string) =>
  encodeURIComponent(text).replace(
    /[!'()*]/g,
    (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`,
  );

/** MinIO on loopback, with one bucket. */
export class Minio {
  readonly accessKey = "testkey";
  readonly secret = "marker-S3-secret/4b+1";
  readonly bucket = "lake";
  directory = "";
  port = 0;
  private process?: RunningProcess;

  static async start(directory = createTempDirectory("minio")) {
    const minio = new Minio();
    minio.directory = directory;
    minio.port = await findFreePort();
    const addressFlags = ["--address", `127.0.0.1:${minio.port}`, "--quiet"];
    const command = [
      getToolPath("servers", "bin/minio"),
      "server",
      `${minio.directory}/data`,
      ...addressFlags,
    ];
    minio.process = await startServer(command, minio.port, {
      env: {
        HOME: minio.directory,
        MINIO_ROOT_USER: minio.accessKey,
        MINIO_ROOT_PASSWORD: minio.secret,
        MINIO_UPDATE: "off",
        MINIO_CALLHOME_ENABLE: "off",
        MINIO_BROWSER: "off",
        AWS_EC2_METADATA_DISABLED: "true",
      },
    });
    await waitUntil("MinIO to be ready", async () => (await minio.sendRequest("PUT", "")).ok);
    return minio;
  }

  get url() {
    return `http://127.0.0.1:${this.port}`;
  }

  get settings() {
    return { endpoint: this.url, access_key_id: this.accessKey, bucket: this.bucket };
  }

  /** Sends a SigV4-signed request for `key` in the bucket. `query` must be in canonical form. */
  sendRequest(method: string, key: string, body?: string | Buffer, query = "") {
    const path = `/${this.bucket}/${key.split("/").map(encodeUriSegment).join("/")}`;
    const timestamp = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
    const scope = `${timestamp.slice(0, 8)}/us-east-1/s3/aws4_request`;
    const headers = { "x-amz-content-sha256": "UNSIGNED-PAYLOAD", "x-amz-date": timestamp };
    const signedHeaders = Object.entries({ host: `127.0.0.1:${this.port}`, ...headers });
    const headerNames = signedHeaders.map(([name]) => name).join(";");
    const headerLines = signedHeaders.map((header) => header.join(":"));
    const canonicalRequest = [
      method,
      path,
      query,
      ...headerLines,
      "",
      headerNames,
      "UNSIGNED-PAYLOAD",
    ].join("\n");
    const digest = createHash("sha256").update(canonicalRequest).digest("hex");
    const signature = [...scope.split("/"), `AWS4-HMAC-SHA256\n${timestamp}\n${scope}\n${digest}`]
      .reduce(
        (key, part) => createHmac("sha256", key).update(part).digest(),
        Buffer.from(`AWS4${this.secret}`),
      )
      .toString("hex");
    const authorization = `AWS4-HMAC-SHA256 Credential=${this.accessKey}/${scope}, SignedHeaders=${headerNames}, Signature=${signature}`;
    return fetch(`${this.url}${path}?${query}`, {
      method,
      body,
      headers: { ...headers, authorization },
    });
  }

  async put(key: string, content: string | Buffer) {
    const response = await this.sendRequest("PUT", key, content);
    if (!response.ok) throw new Error(await response.text());
  }

  async get(key: string) {
    const response = await this.sendRequest("GET", key);
    return response.ok ? Buffer.from(await response.arrayBuffer()) : undefined;
  }

  async stop() {
    await stopProcess(this.process!, "SIGKILL");
    rmSync(this.directory, { recursive: true, force: true });
  }
}
