export const formatCount = (count: number, noun: string) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function formatByteSize(byteCount: number) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const unitIndex = Math.min(Math.floor(Math.log2(Math.max(byteCount, 1)) / 10), units.length - 1);
  return `${Number((byteCount / 1024 ** unitIndex).toFixed(1))} ${units[unitIndex]}`;
}

export function formatDuration(durationMs: number) {
  if (durationMs < 1000)
    return `${durationMs < 10 ? durationMs.toFixed(1) : Math.round(durationMs)} ms`;
  return durationMs < 120_000
    ? `${(durationMs / 1000).toFixed(1)} s`
    : `${Math.round(durationMs / 60_000)} min`;
}

const relativeTimeFormat = new Intl.RelativeTimeFormat("en", { style: "short" });

export function formatRelativeTime(time: Date) {
  const minutes = Math.trunc((time.getTime() - Date.now()) / 60_000);
  if (minutes === 0) return "just now";
  if (Math.abs(minutes) < 60) return relativeTimeFormat.format(minutes, "minute");
  if (Math.abs(minutes) < 24 * 60)
    return relativeTimeFormat.format(Math.trunc(minutes / 60), "hour");
  return time.toLocaleDateString(undefined, { dateStyle: "medium" });
}

/** Converts a snake_case code to sentence case: "credential_missing" to "Credential missing". */
export const formatSentenceCase = (code: string) =>
  code.charAt(0).toUpperCase() + code.slice(1).replaceAll("_", " ");

export const buildWorkspaceUrl = (name: string, ...pathSegments: string[]) =>
  "/workspaces/" + [name, ...pathSegments].map(encodeURIComponent).join("/");
