import { callOperation, useApiMutation } from "../api.ts";
import { useWorkspace } from "./model.ts";

export async function downloadFile(workspace: string, path: string) {
  const { url } = await callOperation("files.download", { path }, workspace);
  Object.assign(document.createElement("a"), { href: url, download: "" }).click();
}

export function useDownload() {
  const workspace = useWorkspace().name;
  return useApiMutation((path: string) => downloadFile(workspace, path));
}
