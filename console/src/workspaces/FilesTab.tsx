import { ActionIcon, Button, FileButton, Group, Stack, Text } from "@mantine/core";
import { useRef, useState } from "react";
import { useSearchParams } from "react-router";
import {
  showSuccessNotification,
  callOperation,
  hasErrorCode,
  sendRequest,
  useApiMutation,
  useOperationQuery,
} from "../api.ts";
import { FormDialog, CodeBlock, ModalWindow } from "../components/controls.tsx";
import { QueryBoundary } from "../components/feedback.tsx";
import { DirectoryBrowser } from "../components/DirectoryBrowser.tsx";
import { IconDownload, IconUpload } from "../icons.ts";
import { useDownload } from "./download.ts";
import { useWorkspace } from "./model.ts";

async function uploadFile(workspace: string, file: File, overwrite: boolean) {
  const args = { name: file.name, bytes: file.size, overwrite };
  const { url, path } = await callOperation("files.upload", args, workspace);
  const headers = { "Content-Type": "application/octet-stream" };
  await sendRequest(url, { method: "PUT", headers, body: file });
  showSuccessNotification(`Uploaded ${path}`);
}

type FilePreviewProps = { workspace: string; path: string; onClose: () => void };

function FilePreviewModal({ workspace, path, onClose }: FilePreviewProps) {
  const previewQuery = useOperationQuery("files.preview", { path }, { workspace, isPaged: true });
  const downloadMutation = useDownload();
  return (
    <ModalWindow size="xl" title={path} onClose={onClose}>
      <Stack>
        <QueryBoundary query={previewQuery}>
          {({ text, binary, truncated }) => (
            <>
              {text && <CodeBlock label="Content" text={text} />}
              <Group justify="space-between">
                <Text size="sm" c="dimmed">
                  {binary
                    ? "This file is not text."
                    : truncated
                      ? "Only the start is shown."
                      : !text && "This file is empty."}
                </Text>
                <Button
                  leftSection={<IconDownload size={16} />}
                  onClick={() => downloadMutation.mutate(path)}
                >
                  Download
                </Button>
              </Group>
            </>
          )}
        </QueryBoundary>
      </Stack>
    </ModalWindow>
  );
}

export function FilesTab() {
  const workspace = useWorkspace().name;
  const [searchParams, setSearchParams] = useSearchParams();
  const path = searchParams.get("path") ?? "";
  const [previewPath, setPreviewPath] = useState<string>();
  const [conflictingFiles, setConflictingFiles] = useState<File[]>([]);
  const resetFileInputRef = useRef<() => void>(null);
  const downloadMutation = useDownload();
  const uploadMutation = useApiMutation(async (files: File[]) => {
    resetFileInputRef.current?.();
    for (const file of files) {
      await uploadFile(workspace, file, false).catch((error: unknown) => {
        if (!hasErrorCode(error, "already_exists")) throw error;
        setConflictingFiles((previousFiles) => [...previousFiles, file]);
      });
    }
    setSearchParams({ path: "data/uploads" });
  });
  const [conflictingFile] = conflictingFiles;

  return (
    <>
      <DirectoryBrowser
        key={path}
        operation="files.list"
        workspace={workspace}
        path={path}
        onOpenDirectory={(path) => setSearchParams({ path })}
        onOpenFile={setPreviewPath}
        renderFileAction={(path) => (
          <ActionIcon
            className="above-stretched-link"
            variant="subtle"
            color="gray"
            size="sm"
            aria-label={`Download ${path}`}
            onClick={() => downloadMutation.mutate(path)}
          >
            <IconDownload size={16} />
          </ActionIcon>
        )}
        renderActions={() => (
          <FileButton multiple resetRef={resetFileInputRef} onChange={uploadMutation.mutate}>
            {(props) => (
              <Button
                {...props}
                flex="none"
                title="Upload into data/uploads"
                loading={uploadMutation.isPending}
                leftSection={<IconUpload size={16} />}
              >
                Upload
              </Button>
            )}
          </FileButton>
        )}
      />
      {previewPath && (
        <FilePreviewModal
          workspace={workspace}
          path={previewPath}
          onClose={() => setPreviewPath(undefined)}
        />
      )}
      {conflictingFile && (
        <FormDialog
          key={conflictingFile.name}
          isDestructive
          title={`Replace ${conflictingFile.name}?`}
          confirmLabel="Replace"
          onConfirm={() => uploadFile(workspace, conflictingFile, true)}
          onClose={() => setConflictingFiles(conflictingFiles.slice(1))}
        >
          <Text size="sm">data/uploads already has a file of this name.</Text>
        </FormDialog>
      )}
    </>
  );
}
