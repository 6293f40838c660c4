import { notifications } from "@mantine/notifications";
import {
  keepPreviousData,
  QueryClient,
  useMutation,
  useQuery,
  type UseQueryResult,
} from "@tanstack/react-query";
import type { Operations } from "./operations.generated.ts";

// `make lint` generates these types from the declarations in src/api.
type OperationName = keyof Operations;
type OperationRequest<Name extends OperationName> = Operations[Name]["request"];
type OperationResponse<Name extends OperationName> = Operations[Name]["response"];

/** The error code, message and `next_actions` of a failure envelope. */
export class ApiError extends Error {
  readonly code: string;
  readonly nextActions: string[];

  constructor(code: string, message: string, nextActions: string[] = []) {
    super(message);
    this.code = code;
    this.nextActions = nextActions;
  }
}

export const hasErrorCode = (error: unknown, code: string) =>
  error instanceof ApiError && error.code === code;

type Envelope = { success: boolean; error: string; message: string; next_actions: string[] };

export const queryClient = new QueryClient({
  // The broker may run on localhost, so requests are sent even if the browser reports it is
  // offline.
  defaultOptions: {
    queries: { retry: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});

// Browsers send the session cookie to every port of the host. Each request therefore also needs the
// session proof, which is in localStorage and readable only by this origin.
const proofStorageKey = "penstock-proof";

export async function sendRequest<T>(
  url: string,
  init: RequestInit & { headers: object },
): Promise<T> {
  let envelope: Envelope & T;
  try {
    const headers = {
      ...init.headers,
      "X-Penstock-Proof": localStorage.getItem(proofStorageKey) ?? "",
    };
    envelope = await (await fetch(url, { ...init, headers })).json();
  } catch {
    throw new ApiError("unreachable", `Penstock is not responding at ${location.origin}.`, [
      "Check that it is running, or start it with `penstock ui`.",
    ]);
  }
  if (envelope.success) return envelope;
  if (envelope.error === "sign_in_required") queryClient.setQueryData(["me"], null);
  throw new ApiError(envelope.error, envelope.message, envelope.next_actions);
}

export const postJson = <T>(path: string, body: object, signal?: AbortSignal) =>
  sendRequest<T>(`/api/${path}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal,
  });

const buildOperationPath = (operation: string, workspace?: string) =>
  workspace ? `workspace/${encodeURIComponent(workspace)}/${operation}` : `call/${operation}`;

/** Calls an operator operation, or an agent operation if `workspace` is set. */
export const callOperation = <Name extends OperationName>(
  operation: Name,
  args: OperationRequest<Name>,
  workspace?: string,
) => postJson<OperationResponse<Name>>(buildOperationPath(operation, workspace), args);

export async function openSession(action: string, body: object) {
  const { proof } = await postJson<{ proof: string }>(`session/${action}`, body);
  localStorage.setItem(proofStorageKey, proof);
  await queryClient.resetQueries({ predicate: ({ queryKey }) => queryKey[0] !== "once" });
}

export async function closeSession() {
  await postJson("session/close", {});
  localStorage.removeItem(proofStorageKey);
  location.assign("/");
}

type QueryOptions = {
  /** If set, the operation is an agent operation and runs in this workspace. */
  workspace?: string;
  enabled?: boolean;
  /** Refetches every 5 seconds until a request fails. */
  isPolling?: boolean;
  /** Keeps the previous data while a request with new arguments is pending. */
  isPaged?: boolean;
};

export function useOperationQuery<Name extends OperationName>(
  operation: Name,
  args: OperationRequest<Name>,
  { workspace, enabled, isPolling, isPaged }: QueryOptions = {},
): UseQueryResult<OperationResponse<Name>> {
  const path = buildOperationPath(operation, workspace);
  return useQuery({
    queryKey: [path, args],
    queryFn: ({ signal }) => postJson<OperationResponse<Name>>(path, args, signal),
    enabled,
    refetchInterval: ({ state }) => isPolling && !state.error && 5000,
    refetchOnWindowFocus: !isPaged || isPolling,
    placeholderData: isPaged ? keepPreviousData : undefined,
  });
}

/**
 * Calls `sendOnce` on mount, for a request that must not be repeated, such as consuming a one-time
 * token.
 */
export const useOneShotQuery = <T>(key: string, sendOnce: () => Promise<T>) =>
  useQuery({
    queryKey: ["once", key],
    queryFn: sendOnce,
    staleTime: "static",
    retryOnMount: false,
    refetchOnWindowFocus: false,
  });

export const showSuccessNotification = (message: string) =>
  notifications.show({ message, color: "teal" });
export const showWarningNotification = (message: string) =>
  notifications.show({ message, color: "yellow", autoClose: false });

/**
 * A mutation that invalidates all queries except one-shot queries when it finishes. An error is
 * shown as a notification, unless `hasInlineError` is set because the caller renders it.
 */
export function useApiMutation<Input = void, Output = unknown>(
  mutationFn: (input: Input) => Promise<Output>,
  { hasInlineError = false, awaitsRefetch = true } = {},
) {
  return useMutation({
    mutationFn,
    onError: ({ message }) =>
      hasInlineError || notifications.show({ message, color: "red", autoClose: 10_000 }),
    onSettled: () => {
      const refetchPromise = queryClient.invalidateQueries({
        predicate: ({ queryKey }) => queryKey[0] !== "once",
      });
      return awaitsRefetch ? refetchPromise : undefined;
    },
  });
}
