import { createHash, generateKeyPairSync, type KeyObject, randomUUID, verify } from "node:crypto";
import {
  getBearerToken,
  type FakeRequest,
  FakeHttpServer,
  HttpError,
  type FakeResponse,
} from "./http-server.ts";

const createOAuthError = (error: string, description: string, status = 400) =>
  new HttpError(status, { error, error_description: description });

/** Creates an error in the format of Google's APIs. */
export const createGoogleError = (code: number, reason: string, message: string) =>
  new HttpError(code, {
    error: { code, message, errors: [{ reason, message, domain: "global" }] },
  });

export const generateRsaKeyPair = () => generateKeyPairSync("rsa", { modulusLength: 2048 });

/** Returns the claims of `jwt` if it is a current RS256 token for `publicKey`, else undefined. */
export function verifyJwt(jwt: string, publicKey: KeyObject) {
  const [header, claims, signature] = jwt.split(".").map((part) => Buffer.from(part, "base64url"));
  const signingInput = Buffer.from(jwt.slice(0, jwt.lastIndexOf(".")));
  if (!signature || !verify("sha256", signingInput, publicKey, signature)) return undefined;
  const payload = JSON.parse(claims.toString());
  const now = Date.now() / 1000;
  const isCurrent =
    payload.iat <= now + 60 && payload.exp > now && payload.exp - payload.iat <= 3600;
  return JSON.parse(header.toString()).alg === "RS256" && isCurrent ? payload : undefined;
}

export type TokenGrant = { scopes: string[]; isUser: boolean };

/**
 * An OAuth 2 provider with one registered client. Authorization requests are approved immediately.
 */
export abstract class OAuthServer extends FakeHttpServer {
  readonly clientId = "penstock-test-client";
  readonly clientSecret = `client secret+&=${randomUUID()}`;
  /** Whether using a refresh token invalidates it and issues a new one. */
  rotatesRefreshTokens = false;
  /** Every issued token, for leak checks. */
  readonly issuedTokens: string[] = [];
  private readonly accessTokens = new Map<string, TokenGrant>();
  private readonly refreshTokens = new Map<string, string>();
  private readonly codes = new Map<string, URLSearchParams>();

  protected abstract tokenPath: string;
  protected abstract authorizePath: string;
  /** Handles provider-specific grant types. Returns undefined for an unsupported type. */
  protected abstract handleProviderGrant(form: URLSearchParams): object | undefined;
  protected abstract allowsOfflineAccess(authorization: URLSearchParams): boolean;

  get tokenUrl() {
    return this.url + this.tokenPath;
  }
  get authorizeUrl() {
    return this.url + this.authorizePath;
  }

  /** Returns the grant of the request's bearer token, or undefined if the token is not valid. */
  findGrant(request: FakeRequest) {
    return this.accessTokens.get(getBearerToken(request) ?? "");
  }
  expireAccessTokens() {
    this.accessTokens.clear();
  }
  revokeRefreshToken(token: string) {
    this.refreshTokens.delete(token);
  }
  revokeRefreshTokens() {
    this.refreshTokens.clear();
  }

  /** Issues a refresh token, as if a user had granted `scope` in the browser. */
  issueRefreshToken(scope: string) {
    const token = this.generateToken("refresh");
    this.refreshTokens.set(token, scope);
    return token;
  }

  issueAccessToken(scope: string, isUser = true) {
    const token = this.generateToken("access");
    this.accessTokens.set(token, { scopes: scope.split(" "), isUser });
    return token;
  }

  protected createTokenResponse(scope: string, isUser: boolean): object {
    return {
      access_token: this.issueAccessToken(scope, isUser),
      token_type: "Bearer",
      expires_in: 3599,
    };
  }

  protected checkClient(form: URLSearchParams) {
    if (
      form.get("client_id") !== this.clientId ||
      form.get("client_secret") !== this.clientSecret
    ) {
      throw createOAuthError("invalid_client", "The client id or secret is not valid.", 401);
    }
  }

  protected handleRequest(request: FakeRequest): FakeResponse {
    if (request.method === "GET" && request.path === this.authorizePath)
      return this.handleAuthorization(request.query);
    if (request.method !== "POST" || request.path !== this.tokenPath) {
      throw createOAuthError("invalid_request", "No such tenant or endpoint.");
    }
    if (!request.headers["content-type"]?.startsWith("application/x-www-form-urlencoded")) {
      throw createOAuthError("invalid_request", "The body must be a form.");
    }
    const form = new URLSearchParams(request.body.toString());
    const type = form.get("grant_type");
    if (type === "refresh_token") return { json: this.redeemRefreshToken(form) };
    if (type === "authorization_code") return { json: this.redeemCode(form) };
    const json = this.handleProviderGrant(form);
    if (!json) throw createOAuthError("unsupported_grant_type", `Invalid grant_type: ${type}`);
    return { json };
  }

  private generateToken(kind: string) {
    this.issuedTokens.push(`${kind}-${randomUUID()}`);
    return this.issuedTokens.at(-1)!;
  }

  private handleAuthorization(query: URLSearchParams) {
    if (query.get("client_id") !== this.clientId || query.get("response_type") !== "code") {
      throw createOAuthError("invalid_request", "Unknown client or response type.");
    }
    const code = randomUUID();
    this.codes.set(code, query);
    const callbackQuery = new URLSearchParams({ code, state: query.get("state") ?? "" });
    return { status: 302, headers: { location: `${query.get("redirect_uri")}?${callbackQuery}` } };
  }

  private redeemCode(form: URLSearchParams) {
    this.checkClient(form);
    const authorization = this.codes.get(form.get("code")!);
    this.codes.delete(form.get("code")!);
    const verifierHash = createHash("sha256").update(form.get("code_verifier") ?? "");
    if (
      authorization?.get("code_challenge") !== verifierHash.digest("base64url") ||
      authorization.get("redirect_uri") !== form.get("redirect_uri")
    ) {
      throw createOAuthError(
        "invalid_grant",
        "The code, its verifier or its redirect URI is not valid.",
      );
    }
    const scope = authorization.get("scope")!;
    const refresh_token = this.allowsOfflineAccess(authorization)
      ? this.issueRefreshToken(scope)
      : undefined;
    return { ...this.createTokenResponse(scope, true), refresh_token };
  }

  private redeemRefreshToken(form: URLSearchParams) {
    this.checkClient(form);
    const token = form.get("refresh_token")!;
    const scope = this.refreshTokens.get(token);
    if (scope === undefined)
      throw createOAuthError("invalid_grant", "Token has been expired or revoked.");
    if (!this.rotatesRefreshTokens) return this.createTokenResponse(scope, true);
    this.refreshTokens.delete(token);
    return {
      ...this.createTokenResponse(scope, true),
      refresh_token: this.issueRefreshToken(scope),
    };
  }
}

/** Google's token endpoint, with one service account. Connections set `token_url` to `tokenUrl`. */
export class GoogleOAuthServer extends OAuthServer {
  readonly project = "test-project";
  readonly email = `reader@${this.project}.iam.gserviceaccount.com`;
  protected tokenPath = "/token";
  protected authorizePath = "/o/oauth2/v2/auth";
  private readonly keys = generateRsaKeyPair();

  /** Returns the service account's JSON key file. Any other `privateKey` fails authentication. */
  formatKeyFile(privateKey = this.keys.privateKey) {
    return JSON.stringify({
      type: "service_account",
      project_id: this.project,
      private_key_id: "0123456789abcdef",
      private_key: privateKey.export({ type: "pkcs8", format: "pem" }),
      client_email: this.email,
      token_uri: this.tokenUrl,
    });
  }

  protected allowsOfflineAccess(authorization: URLSearchParams) {
    return authorization.get("access_type") === "offline";
  }

  protected handleProviderGrant(form: URLSearchParams) {
    if (form.get("grant_type") !== "urn:ietf:params:oauth:grant-type:jwt-bearer") return undefined;
    const claims = verifyJwt(form.get("assertion") ?? "", this.keys.publicKey);
    if (claims?.iss !== this.email)
      throw createOAuthError("invalid_grant", "Invalid JWT Signature.");
    if (claims.aud !== "https://oauth2.googleapis.com/token") {
      throw createOAuthError("invalid_grant", "Invalid JWT: Failed audience check.");
    }
    if (!claims.scope)
      throw createOAuthError("invalid_scope", "Empty or missing scope not allowed.");
    return this.createTokenResponse(claims.scope, "sub" in claims);
  }
}

/** Microsoft Entra's endpoints for one tenant. Connections set `login_url` to `url`. */
export class MicrosoftOAuthServer extends OAuthServer {
  readonly tenant = "11111111-2222-3333-4444-555555555555";
  override rotatesRefreshTokens = true;
  protected tokenPath = `/${this.tenant}/oauth2/v2.0/token`;
  protected authorizePath = `/${this.tenant}/oauth2/v2.0/authorize`;

  protected allowsOfflineAccess(authorization: URLSearchParams) {
    return authorization.get("scope")!.split(" ").includes("offline_access");
  }

  protected handleProviderGrant(form: URLSearchParams) {
    if (form.get("grant_type") !== "client_credentials") return undefined;
    this.checkClient(form);
    const scope = form.get("scope") ?? "";
    if (!scope.endsWith("/.default")) {
      throw createOAuthError("invalid_scope", "AADSTS1002012: The scope must end in /.default.");
    }
    return this.createTokenResponse(scope, false);
  }
}
