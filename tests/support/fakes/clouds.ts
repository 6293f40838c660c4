import { type FakeRequest, FakeHttpServer, HttpError, type FakeResponse } from "./http-server.ts";
import type { GoogleOAuthServer, MicrosoftOAuthServer, OAuthServer } from "./oauth-server.ts";

const createHttpError = (status: number, message: string) =>
  new HttpError(status, { error: { message } });

function checkToken(oauthServer: OAuthServer, request: FakeRequest, scope: string) {
  if (!oauthServer.findGrant(request)?.scopes.includes(scope))
    throw createHttpError(401, "The token is not valid.");
}

/** Returns the page's items and the next page number. Page 0 is empty; the rest have two items. */
function getPage<T>(items: T[], token: string | null): [T[], number | undefined] {
  const page = Number(token ?? 0);
  return [
    items.slice(Math.max(0, 2 * page - 2), 2 * page),
    2 * page < items.length ? page + 1 : undefined,
  ];
}

/** A fake of Azure Resource Manager's subscription and resource listings. */
export class FakeResourceManager extends FakeHttpServer {
  subscriptions: Record<string, object[]> = {};
  private readonly oauthServer: MicrosoftOAuthServer;

  constructor(oauthServer: MicrosoftOAuthServer) {
    super();
    this.oauthServer = oauthServer;
  }

  protected handleRequest(request: FakeRequest): FakeResponse {
    checkToken(this.oauthServer, request, `${this.url}/.default`);
    const version = request.query.get("api-version");
    if (!version) throw createHttpError(400, "The api-version query parameter is required.");
    const items =
      request.path === "/subscriptions"
        ? Object.keys(this.subscriptions).map((id) => ({
            subscriptionId: id,
            displayName: `Name of ${id}`,
            state: "Enabled",
          }))
        : this.subscriptions[/^\/subscriptions\/([^/]+)\/resources$/.exec(request.path)![1]];
    const [value, nextPage] = getPage(items, request.query.get("$skiptoken"));
    const nextLink =
      nextPage && `${this.url}${request.path}?api-version=${version}&%24skiptoken=${nextPage}`;
    return { json: { value, nextLink } };
  }
}

/** A fake of Google Cloud's projects.get and searchAllResources, for the account's project. */
export class FakeGoogleCloud extends FakeHttpServer {
  resources: object[] = [];
  private readonly oauthServer: GoogleOAuthServer;

  constructor(oauthServer: GoogleOAuthServer) {
    super();
    this.oauthServer = oauthServer;
  }

  protected handleRequest(request: FakeRequest): FakeResponse {
    checkToken(this.oauthServer, request, "https://www.googleapis.com/auth/cloud-platform");
    const projectId = this.oauthServer.project;
    if (request.path === `/v3/projects/${projectId}`) {
      return { json: { name: "projects/4711", projectId, displayName: "Test", state: "ACTIVE" } };
    }
    if (request.path !== `/v1/projects/${projectId}:searchAllResources`) {
      throw createHttpError(403, "The caller does not have permission");
    }
    const [results, nextPage] = getPage(this.resources, request.query.get("pageToken"));
    return {
      json: { results: results.length ? results : undefined, nextPageToken: nextPage?.toString() },
    };
  }
}
