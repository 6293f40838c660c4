import { Anchor, Breadcrumbs, Group, Stack, TextInput, UnstyledButton } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { type ReactNode, useState } from "react";
import { useOperationQuery } from "../api.ts";
import { formatByteSize } from "../format.ts";
import { IconFile, IconFolder, IconFolderOpen, IconLink, IconSearch } from "../icons.ts";
import type { FileEntry } from "../operations.generated.ts";
import { OffsetPagination } from "./controls.tsx";
import { EmptyPanel, QueryBoundary, RelativeTime } from "./feedback.tsx";
import { ListTable } from "./layout.tsx";

const iconsByEntryType = { folder: IconFolder, file: IconFile, other: IconLink };

type Props = {
  operation: "files.list" | "files.list_host";
  workspace?: string;
  path: string;
  onOpenDirectory: (path: string) => void;
  onOpenFile?: (path: string) => void;
  renderFileAction?: (path: string) => ReactNode;
  /** Renders the toolbar actions. `path` is the displayed directory. */
  renderActions?: (path: string) => ReactNode;
};

/**
 * Lists one workspace or host directory. Pass `path` as the `key`, so that navigation resets the
 * filter and offset.
 */
export function DirectoryBrowser({
  operation,
  workspace,
  onOpenDirectory,
  onOpenFile,
  renderFileAction,
  ...props
}: Props) {
  const [offset, setOffset] = useState(0);
  const [filterInput, setFilterInput] = useState("");
  const [filter] = useDebouncedValue(filterInput, 150);
  const args = { path: props.path, filter, offset };
  const listingQuery = useOperationQuery(operation, args, {
    workspace,
    isPaged: true,
    isPolling: !!workspace,
  });
  const path = listingQuery.data?.path ?? props.path;
  const pathSegments = path.split("/").filter(Boolean);
  const joinPath = (segments: string[]) => (workspace ? "" : "/") + segments.join("/");

  const renderNameCell = ({ name, type }: FileEntry) => {
    const Icon = iconsByEntryType[type];
    const openEntry =
      type === "folder" ? onOpenDirectory : type === "file" ? onOpenFile : undefined;
    const color = type === "folder" ? "var(--mantine-color-anchor)" : "var(--mantine-color-dimmed)";
    return (
      <Group gap="xs" wrap="nowrap" style={{ overflowWrap: "anywhere" }}>
        <Icon size={18} stroke={1.75} color={color} style={{ flex: "none" }} />
        {openEntry ? (
          <UnstyledButton
            className="stretched-link"
            fz="sm"
            onClick={() => openEntry(joinPath([...pathSegments, name]))}
          >
            {name}
          </UnstyledButton>
        ) : (
          name
        )}
      </Group>
    );
  };

  return (
    <Stack gap="sm">
      <Group justify="space-between" gap="sm">
        <Breadcrumbs separatorMargin={6} style={{ rowGap: 8 }}>
          {[workspace ?? "Host", ...pathSegments].map((name, depth) => (
            <Anchor
              key={depth}
              component="button"
              type="button"
              size="sm"
              fw={500}
              onClick={() => onOpenDirectory(joinPath(pathSegments.slice(0, depth)))}
            >
              {name}
            </Anchor>
          ))}
        </Breadcrumbs>
        <Group gap="xs" wrap="nowrap">
          <TextInput
            aria-label="Filter by name"
            placeholder="Filter by name"
            leftSection={<IconSearch size={16} />}
            value={filterInput}
            onChange={({ target }) => {
              setFilterInput(target.value);
              setOffset(0);
            }}
          />
          {props.renderActions?.(path)}
        </Group>
      </Group>
      <QueryBoundary query={listingQuery}>
        {({ entries, total, page_size }) =>
          total === 0 ? (
            <EmptyPanel
              icon={<IconFolderOpen />}
              title={filter ? "No name matches" : "This folder is empty"}
            />
          ) : (
            <>
              <ListTable
                label="Files"
                hasClickableRows
                items={entries}
                columns={[
                  { title: "Name", fillsWidth: true, renderCell: renderNameCell },
                  {
                    title: "Modified",
                    isHiddenOnMobile: true,
                    renderCell: (entry) => <RelativeTime time={entry.modified} />,
                  },
                  {
                    title: "Size",
                    isRightAligned: true,
                    renderCell: (entry) =>
                      entry.type === "file" && (
                        <span className="nowrap">{formatByteSize(entry.bytes)}</span>
                      ),
                  },
                  {
                    title: "",
                    isRightAligned: true,
                    renderCell: ({ name, type }) =>
                      type === "file" && renderFileAction?.(joinPath([...pathSegments, name])),
                  },
                ]}
              />
              <OffsetPagination
                offset={offset}
                pageSize={page_size}
                totalCount={total}
                onChange={setOffset}
              />
            </>
          )
        }
      </QueryBoundary>
    </Stack>
  );
}
