import { createHash, randomUUID } from "node:crypto";
import {
  type FakeRequest,
  FakeHttpServer,
  parseJsonBody,
  getRequestOrigin,
  HttpError,
  type FakeResponse,
} from "./http-server.ts";
import { createGoogleError, type GoogleOAuthServer } from "./oauth-server.ts";

const nativeTypePrefix = "application/vnd.google-apps.";
export const folderMimeType = `${nativeTypePrefix}folder`;
const scope = "https://www.googleapis.com/auth/drive";

export type DriveFile = {
  id: string;
  name: string;
  mimeType: string;
  parents?: string[];
  content?: Buffer;
  /** For a Doc or a Sheet: its content in each media type that it can be exported as. */
  exports?: Record<string, Buffer | string>;
  shortcutDetails?: { targetId: string; targetMimeType: string };
  driveId?: string;
  sharedWithMe?: boolean;
  trashed?: boolean;
  headRevisionId?: string;
  modifiedTime?: string;
};
type Upload = {
  file: Partial<DriveFile>;
  fields: string | null;
  receivedBytes: Buffer;
  finalResponse?: FakeResponse;
};

const generateId = () => randomUUID().replaceAll("-", "");
const createNotFoundError = (id: string) =>
  createGoogleError(404, "notFound", `File not found: ${id}.`);

/** Returns only the requested `fields` of `resource`, or Drive's few default fields. */
function applyFieldMask(resource: object, fields: string | null | undefined) {
  const names = (fields ?? "kind,id,name,mimeType").split(",");
  return Object.fromEntries(Object.entries(resource).filter(([key]) => names.includes(key)));
}

/** Parses the subset of Drive's query language with `and`, and `or` inside parentheses. */
function parseFilter(query: string) {
  const literals: string[] = [];
  const template = query.replace(/'((?:[^'\\]|\\['\\])*)'/g, (_match, text) => {
    return `#${literals.push(text.replace(/\\(.)/g, "$1")) - 1}`;
  });
  const parseTerm = (text: string) => {
    const value = literals[Number(/#(\d+)/.exec(text)?.[1])];
    if (/^#\d+ in parents$/.test(text)) return (file: DriveFile) => file.parents?.includes(value);
    if (/^name = #\d+$/.test(text)) {
      return (file: DriveFile) => file.name.toLowerCase() === value.toLowerCase();
    }
    if (text === "trashed = false") return (file: DriveFile) => !file.trashed;
    if (text === "sharedWithMe = true") return (file: DriveFile) => file.sharedWithMe;
    throw createGoogleError(400, "invalid", "Invalid Value");
  };
  const clauses = template.split(" and ").map((clause) =>
    clause
      .replace(/^\((.*)\)$/, "$1")
      .split(" or ")
      .map(parseTerm),
  );
  return (file: DriveFile) =>
    clauses.every((clause) => clause.some((predicate) => predicate(file)));
}

/** A fake of the Drive API v3. Connections set `api_url` to `url`. */
export class FakeGoogleDrive extends FakeHttpServer {
  pageSize = 400;
  readonly files = new Map<string, DriveFile>([
    ["root", { id: "root", name: "My Drive", mimeType: folderMimeType }],
  ]);
  private readonly uploads = new Map<string, Upload>();
  private readonly oauthServer: GoogleOAuthServer;

  constructor(oauthServer: GoogleOAuthServer) {
    super();
    this.oauthServer = oauthServer;
  }

  /** Adds a file, or replaces the one with the given id. */
  saveFile(file: Partial<DriveFile>) {
    const savedFile = {
      id: generateId(),
      mimeType: "application/octet-stream",
      driveId: this.files.get(file.parents?.[0] ?? "")?.driveId,
      ...this.files.get(file.id ?? ""),
      ...file,
      headRevisionId: file.content && generateId(),
      modifiedTime: new Date().toISOString(),
    } as DriveFile;
    this.files.set(savedFile.id, savedFile);
    return savedFile;
  }

  createSharedDrive(name: string) {
    const id = generateId();
    return this.saveFile({ id, name, mimeType: folderMimeType, driveId: id });
  }

  findChild(parent: string, name: string) {
    return this.files.values().find((file) => file.name === name && file.parents?.[0] === parent);
  }

  /** Returns the id of the folder at the path `names` below `parent`, creating it if necessary. */
  ensureFolder(parent: string, names: string[]): string {
    if (!names.length) return parent;
    const child =
      this.findChild(parent, names[0]) ??
      this.saveFile({ name: names[0], mimeType: folderMimeType, parents: [parent] });
    return this.ensureFolder(child.id, names.slice(1));
  }

  discardUploadSessions() {
    this.uploads.clear();
  }

  protected handleRequest(request: FakeRequest): FakeResponse {
    const scopes = this.oauthServer.findGrant(request)?.scopes;
    if (!scopes) throw createGoogleError(401, "authError", "Invalid Credentials");
    if (
      !scopes.includes(scope) &&
      !(request.method === "GET" && scopes.includes(`${scope}.readonly`))
    ) {
      throw createGoogleError(
        403,
        "insufficientPermissions",
        "Insufficient authentication scopes.",
      );
    }
    const [, id, action] = /\/files\/([^/]+)(\/export)?$/.exec(request.path) ?? [];
    const route = `${request.method} ${id ? request.path.replace(id, "ID") : request.path}`;
    if (request.query.has("upload_id")) return this.uploadChunk(request);
    if (route === "GET /drive/v3/about" && request.query.has("fields")) {
      return { json: { user: { emailAddress: "person@example.com" } } };
    }
    if (route === "GET /drive/v3/drives") {
      const drives = [...this.files.values()].filter((file) => file.id === file.driveId);
      const { page, nextPageToken } = this.getPage(drives, request, 10, 100);
      return { json: { nextPageToken, drives: page.map(({ id, name }) => ({ id, name })) } };
    }
    if (route === "GET /drive/v3/files") return this.listFiles(request);
    if (route === "POST /drive/v3/files") {
      return {
        json: applyFieldMask(
          this.formatResource(this.saveFile(this.parseMetadata(request))),
          request.query.get("fields"),
        ),
      };
    }
    if (route === "POST /upload/drive/v3/files")
      return this.startUpload(request, this.parseMetadata(request));
    if (route === "PATCH /upload/drive/v3/files/ID")
      return this.startUpload(request, { id: this.getFile(id, request).id });
    if (request.method === "GET" && id)
      return action ? this.exportFile(id, request) : this.downloadFile(id, request);
    throw createGoogleError(404, "notFound", "Not Found");
  }

  private getFile(id: string, request: FakeRequest) {
    const file = this.files.get(id);
    if (!file || (file.driveId && request.query.get("supportsAllDrives") !== "true"))
      throw createNotFoundError(id);
    return file;
  }

  private formatResource({ content, exports, shortcutDetails, ...file }: DriveFile) {
    return {
      ...file,
      kind: "drive#file",
      shortcutDetails,
      size: content ? String(content.length) : exports && "1024",
      md5Checksum: content && createHash("md5").update(content).digest("hex"),
    };
  }

  /** Every second page is empty, which the real API allows. */
  private getPage<T>(
    items: T[],
    request: FakeRequest,
    defaultPageSize: number,
    maxPageSize: number,
  ) {
    const requestedPageSize = Number(request.query.get("pageSize") ?? defaultPageSize);
    if (requestedPageSize > maxPageSize)
      throw createGoogleError(400, "invalid", "Invalid value for pageSize.");
    const [pageKind, offset] = (request.query.get("pageToken") ?? "full+0").split("+");
    const start = Number(offset);
    if (pageKind === "gap") return { page: [], nextPageToken: `full+${start}` };
    const end = start + Math.min(requestedPageSize, this.pageSize);
    return {
      page: items.slice(start, end),
      nextPageToken: end < items.length ? `gap+${end}` : undefined,
    };
  }

  private listFiles(request: FakeRequest) {
    const { query } = request;
    const includesSharedDrives = ["supportsAllDrives", "includeItemsFromAllDrives"].every(
      (flag) => query.get(flag) === "true",
    );
    const corpus =
      includesSharedDrives && query.get("corpora") === "drive" ? query.get("driveId") : undefined;
    const matchesFilter = parseFilter(query.get("q") ?? "trashed = false");
    const items = [...this.files.values()].filter(
      (file) => file.driveId === corpus && matchesFilter(file),
    );
    const { page, nextPageToken } = this.getPage(items, request, 100, 1000);
    const fields = query.get("fields") ?? "nextPageToken,files";
    const files = page.map((file) =>
      applyFieldMask(this.formatResource(file), /files\((.*)\)/.exec(fields)?.[1]),
    );
    return {
      json: applyFieldMask(
        { nextPageToken, files, incompleteSearch: false },
        fields.replace(/\(.*\)/, ""),
      ),
    };
  }

  private downloadFile(id: string, request: FakeRequest) {
    const file = this.getFile(id, request);
    if (request.query.get("alt") !== "media")
      return { json: applyFieldMask(this.formatResource(file), request.query.get("fields")) };
    if (!file.content)
      throw createGoogleError(403, "fileNotDownloadable", "Use Export with Docs Editors files.");
    return { body: file.content };
  }

  private exportFile(id: string, request: FakeRequest) {
    const body = this.files.get(id)?.exports?.[request.query.get("mimeType")!];
    if (body === undefined)
      throw createGoogleError(400, "badRequest", "The conversion is not supported.");
    if (body.length > 10e6)
      throw createGoogleError(
        403,
        "exportSizeLimitExceeded",
        "This file is too large to be exported.",
      );
    return { body };
  }

  private parseMetadata(request: FakeRequest) {
    const file = { parents: ["root"], ...parseJsonBody(request) };
    if (this.getFile(file.parents[0], request).mimeType !== folderMimeType) {
      throw createGoogleError(403, "parentNotAFolder", "The specified parent is not a folder.");
    }
    return file;
  }

  private startUpload(request: FakeRequest, file: Partial<DriveFile>) {
    if (request.query.get("uploadType") !== "resumable")
      throw createGoogleError(400, "invalid", "uploadType");
    const id = `signed${generateId()}`;
    const mimeType = String(request.headers["x-upload-content-type"] ?? "application/octet-stream");
    this.uploads.set(id, {
      file: { mimeType, ...file },
      fields: request.query.get("fields"),
      receivedBytes: Buffer.alloc(0),
    });
    return {
      headers: {
        location: `${getRequestOrigin(request)}${request.path}?uploadType=resumable&upload_id=${id}`,
      },
    };
  }

  private uploadChunk(request: FakeRequest): FakeResponse {
    const upload = this.uploads.get(request.query.get("upload_id")!);
    if (!upload) throw new HttpError(404, undefined);
    if (request.method === "DELETE")
      return { status: this.uploads.delete(request.query.get("upload_id")!) ? 499 : 404 };
    if (upload.finalResponse) return upload.finalResponse;
    const range = /^bytes (?:\*|(\d+)-(\d+))\/(\d+)$/.exec(request.headers["content-range"] ?? "");
    const [firstByte, lastByte, totalBytes] = (range ?? []).slice(1).map(Number);
    if (request.method !== "PUT" || !range)
      throw createGoogleError(400, "badRequest", "Bad Content-Range.");
    if (range[1]) {
      const isAligned = lastByte + 1 === totalBytes || request.body.length % (256 << 10) === 0;
      if (
        firstByte > upload.receivedBytes.length ||
        lastByte - firstByte + 1 !== request.body.length ||
        !isAligned
      ) {
        throw createGoogleError(400, "badRequest", "The chunk's offset or size is not valid.");
      }
      upload.receivedBytes = Buffer.concat([
        upload.receivedBytes.subarray(0, firstByte),
        request.body,
      ]);
    }
    const { length } = upload.receivedBytes;
    if (length < totalBytes)
      return { status: 308, headers: length ? { range: `bytes=0-${length - 1}` } : {} };
    const file = this.saveFile({ ...upload.file, content: upload.receivedBytes });
    return (upload.finalResponse = {
      json: applyFieldMask(this.formatResource(file), upload.fields),
    });
  }
}
