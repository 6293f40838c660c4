import {
  type FakeRequest,
  FakeHttpServer,
  parseJsonBody,
  type HttpError,
  type FakeResponse,
} from "./http-server.ts";
import { createGoogleError, GoogleOAuthServer } from "./oauth-server.ts";
import { convertRowToText, SqlEngine } from "./sql-engine.ts";

/** Each row holds the `v` values of its cells. A top-level timestamp is in microseconds. */
export type BigQueryResult = {
  fields?: any[];
  rows?: unknown[][];
  bytes?: number;
  referencedTables?: object[];
  statementType?: string;
  neverCompletes?: boolean;
};
type Job = {
  resource: any;
  result: BigQueryResult;
  failure?: HttpError;
  pollCount: number;
  isCancelled: boolean;
};

const location = "europe-west2";
const columnTypes = { integer: "INTEGER", real: "FLOAT", text: "STRING", blob: "BYTES" };
const parameterParsers = {
  STRING: (value: string) => value,
  INT64: BigInt,
  NUMERIC: Number,
  BOOL: (value: string) => BigInt(value === "true"),
  BYTES: (value: string) => Buffer.from(value, "base64"),
};

export const createRecord = (...values: unknown[]) => ({ f: values.map((v) => ({ v })) });
export const createRepeatedField = (...values: unknown[]) => values.map((v) => ({ v }));

/** A fake of the BigQuery REST API for one project, whose data is in a single region. */
export class FakeBigQuery extends FakeHttpServer {
  readonly oauthServer = new GoogleOAuthServer();
  readonly engine = new SqlEngine();
  /** Results that SQLite cannot produce, keyed by statement text. */
  readonly stubbedResults = new Map<string, BigQueryResult>();
  /** Table resources, by dataset and name. */
  readonly datasets: Record<string, Record<string, any>> = {};
  readonly jobs = new Map<string, Job>();
  pageRows = 1000;

  override async start() {
    await this.oauthServer.start();
    return super.start();
  }
  override async stop() {
    await Promise.all([this.oauthServer.stop(), super.stop()]);
  }

  get settings() {
    return { api_url: `${this.url}/bigquery/v2`, token_url: this.oauthServer.tokenUrl };
  }
  get runningQueryCount() {
    return [...this.jobs.values()].filter((job) => job.result.neverCompletes && !job.isCancelled)
      .length;
  }

  protected handleRequest(request: FakeRequest): FakeResponse {
    const scopes = this.oauthServer.findGrant(request)?.scopes;
    if (!scopes) throw createGoogleError(401, "authError", "Invalid Credentials");
    const [, project, resourcePath] =
      /^\/bigquery\/v2\/projects\/([^/]+)\/(.*)$/.exec(request.path) ?? [];
    if (
      project !== this.oauthServer.project ||
      !scopes.includes("https://www.googleapis.com/auth/bigquery")
    ) {
      throw createGoogleError(403, "accessDenied", `Access Denied: Project ${project}`);
    }
    const [collection, id, action, table] = resourcePath.split("/").map(decodeURIComponent);
    if (collection === "datasets" && request.method === "GET")
      return { json: this.getCatalogResource(request, id, table) };
    if (resourcePath === "jobs" && request.method === "POST")
      return { json: this.insertJob(parseJsonBody(request)) };

    const job = request.query.get("location") === location ? this.jobs.get(id) : undefined;
    if (!job) throw createGoogleError(404, "notFound", `Not found: Job ${project}:${id}`);
    if (collection === "queries" && request.method === "GET")
      return { json: this.getQueryResults(job, request.query) };
    if (request.method === "GET") return { json: job.resource };
    job.isCancelled ||= action === "cancel";
    return { json: { job: job.resource } };
  }

  /** Returns a table, or a listing page with one entry. An empty list is omitted. */
  private getCatalogResource(request: FakeRequest, datasetId?: string, tableId?: string) {
    const tables = this.datasets[datasetId!];
    if (datasetId && !tables)
      throw createGoogleError(404, "notFound", `Not found: Dataset ${datasetId}`);
    if (tableId) return tables[tableId];
    const entries = datasetId
      ? Object.entries(tables).map(([tableId, { type }]) => ({
          type,
          tableReference: { datasetId, tableId },
        }))
      : Object.keys(this.datasets).map((datasetId) => ({ datasetReference: { datasetId } }));
    const index = Number(request.query.get("pageToken") ?? 0);
    return {
      [datasetId ? "tables" : "datasets"]: entries[index] && [entries[index]],
      nextPageToken: entries[index + 1] && String(index + 1),
    };
  }

  private insertJob({ jobReference, configuration }: any) {
    const { query, useLegacySql, maximumBytesBilled } = configuration.query;
    if (useLegacySql !== false)
      throw createGoogleError(400, "invalidQuery", "This is not legacy SQL.");
    if ((jobReference?.location ?? location) !== location)
      throw createGoogleError(404, "notFound", "Not found in that location.");
    if (this.jobs.has(jobReference?.jobId))
      throw createGoogleError(409, "duplicate", "Already Exists: Job");

    const labelTexts = Object.entries<string>(configuration.labels ?? {}).flat();
    if (!labelTexts.every((text) => /^[a-z0-9_-]{0,63}$/.test(text)))
      throw createGoogleError(400, "invalid", "A label has invalid characters.");

    const result = this.stubbedResults.get(query.trim()) ?? this.executeQuery(configuration);
    const { bytes = 1234, statementType = "SELECT", referencedTables } = result;
    const resource = {
      jobReference: { ...jobReference, location },
      configuration,
      status: { state: configuration.dryRun ? "DONE" : "RUNNING" },
      statistics: {
        query: { statementType, referencedTables, totalBytesProcessed: String(bytes) },
      },
    };
    if (configuration.dryRun) return resource;
    const failure =
      bytes > Number(maximumBytesBilled ?? Infinity)
        ? createGoogleError(
            500,
            "bytesBilledLimitExceeded",
            `Query exceeded limit for bytes billed: ${maximumBytesBilled}. ${bytes} or higher required.`,
          )
        : undefined;
    this.jobs.set(jobReference.jobId, {
      resource,
      result: { ...result, bytes },
      failure,
      pollCount: 0,
      isCancelled: false,
    });
    return resource;
  }

  private executeQuery({
    dryRun,
    query: { query, queryParameters = [], parameterMode },
  }: any): BigQueryResult {
    try {
      if (dryRun) {
        this.engine.validateSql(query);
        return {
          statementType: /^\s*(INSERT|UPDATE|DELETE|CREATE|DROP)/i.exec(query)?.[1].toUpperCase(),
        };
      }
      if (queryParameters.length && parameterMode !== "POSITIONAL")
        throw new Error("Positional parameters are not supported");
      const values = queryParameters.map(
        ({ parameterType: { type }, parameterValue: { value } }) =>
          value && parameterParsers[type](value),
      );
      // In BigQuery's LIKE patterns, a backslash is always the escape character.
      const sql = query.replace(/LIKE '(?:[^'\\]|\\.)*'/g, "$& ESCAPE '\\\\'");
      const { columns, rows } = this.engine.runQuery(sql, values);
      return {
        fields: columns.map(({ name, kind }) => ({
          name,
          type: columnTypes[kind],
          mode: "NULLABLE",
        })),
        rows: rows.map((row) => convertRowToText(row, "base64")),
      };
    } catch (error) {
      throw createGoogleError(400, "invalidQuery", `${(error as Error).message} at [1:1]`);
    }
  }

  /** The first poll reports the job as running, and every second page is empty. */
  private getQueryResults(job: Job, query: URLSearchParams) {
    const { jobReference } = job.resource;
    const { fields = [], rows = [], bytes, neverCompletes } = job.result;
    if (job.isCancelled) throw createGoogleError(499, "stopped", "Job execution was cancelled");
    if (neverCompletes || job.pollCount++ === 0) return { jobReference, jobComplete: false };
    if (job.failure) throw job.failure;

    const [pageKind, offset] = (query.get("pageToken") ?? "full+0").split("+");
    const pageSize =
      pageKind === "gap" ? 0 : Math.min(Number(query.get("maxResults") ?? Infinity), this.pageRows);
    const end = Number(offset) + pageSize;
    const usesSeconds = query.get("formatOptions.useInt64Timestamp") !== "true";
    const formatCell = (value: unknown, index: number) =>
      value && usesSeconds && fields[index].type === "TIMESTAMP"
        ? (Number(value) / 1e6).toExponential()
        : value;
    return {
      jobReference,
      jobComplete: true,
      schema: { fields },
      totalRows: String(rows.length),
      totalBytesProcessed: String(bytes),
      cacheHit: false,
      pageToken: end < rows.length ? `${pageKind === "gap" ? "full" : "gap"}+${end}` : undefined,
      rows:
        pageSize && rows.length
          ? rows.slice(Number(offset), end).map((row) => createRecord(...row.map(formatCell)))
          : undefined,
    };
  }
}
