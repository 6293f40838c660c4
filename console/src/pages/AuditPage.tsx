import { Select, SimpleGrid, Stack, Text, TextInput, UnstyledButton } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { useState } from "react";
import { useOperationQuery } from "../api.ts";
import { CursorPagination, CodeBlock, ModalWindow } from "../components/controls.tsx";
import {
  EmptyPanel,
  QueryBoundary,
  OutcomeBadge,
  ErrorAlert,
  RelativeTime,
} from "../components/feedback.tsx";
import { SecondaryText, ListTable, Page } from "../components/layout.tsx";
import { formatCount, formatDuration } from "../format.ts";
import { IconListDetails } from "../icons.ts";
import type { AuditRecordInfo } from "../operations.generated.ts";
import { useCurrentUser } from "../session.ts";
import { useWorkspace } from "../workspaces/model.ts";

type AuditFilter = Record<"user" | "connection" | "operation" | "outcome" | "hours", string>;

const outcomeOptions = [
  { value: "ok", label: "Succeeded" },
  { value: "failed", label: "Failed or refused" },
  { value: "running", label: "Running" },
  { value: "interrupted", label: "Interrupted" },
];
const periodOptions = [
  { value: "1", label: "Last hour" },
  { value: "24", label: "Last 24 hours" },
  { value: "168", label: "Last 7 days" },
];

function AuditFilterBar({
  filter,
  onChange,
}: {
  filter: AuditFilter;
  onChange: (filter: AuditFilter) => void;
}) {
  const { isAdmin } = useCurrentUser();
  const renderTextFilter = (key: keyof AuditFilter) => (
    <TextInput
      aria-label={`Filter by ${key}`}
      placeholder={`Any ${key}`}
      value={filter[key]}
      onChange={({ target }) => onChange({ ...filter, [key]: target.value.trim() })}
    />
  );
  const renderSelectFilter = (
    key: keyof AuditFilter,
    label: string,
    options: typeof outcomeOptions,
  ) => (
    <Select
      aria-label={`Filter by ${label}`}
      placeholder={`Any ${label}`}
      clearable
      data={options}
      value={filter[key] || null}
      onChange={(value) => onChange({ ...filter, [key]: value ?? "" })}
    />
  );
  return (
    <SimpleGrid cols={{ base: 2, md: isAdmin ? 5 : 4 }} spacing="xs">
      {isAdmin && renderTextFilter("user")}
      {renderTextFilter("connection")}
      {renderTextFilter("operation")}
      {renderSelectFilter("outcome", "outcome", outcomeOptions)}
      {renderSelectFilter("hours", "time", periodOptions)}
    </SimpleGrid>
  );
}

function AuditRecordModal({ record, onClose }: { record: AuditRecordInfo; onClose: () => void }) {
  const summaryItems = [
    new Date(record.at).toLocaleString(),
    `${record.user} (${record.door})`,
    record.workspace,
    record.connection,
    record.row_count !== null && formatCount(record.row_count, "row"),
    formatDuration(record.duration_ms),
  ];
  const identifiers = [
    record.user_id && `User ${record.user_id}`,
    record.token_id && `Token ${record.token_id}`,
    record.run_id && `Run ${record.run_id}`,
  ];
  return (
    <ModalWindow size="lg" title={record.operation} onClose={onClose}>
      <Stack>
        <Text size="sm" c="dimmed">
          {summaryItems.filter(Boolean).join(" · ")}
        </Text>
        {record.detail && record.detail !== record.statement && (
          <CodeBlock label="Detail" text={record.detail} />
        )}
        {record.statement && <CodeBlock label="Statement" text={record.statement} />}
        {record.parameters && <CodeBlock label="Parameters" text={record.parameters} />}
        {record.message && <ErrorAlert error={new Error(record.message)} />}
        <Text size="xs" c="dimmed">
          {identifiers.filter(Boolean).join(" · ")}
        </Text>
      </Stack>
    </ModalWindow>
  );
}

function AuditLog({ workspace }: { workspace?: string }) {
  const [filter, setFilter] = useState<AuditFilter>({
    user: "",
    connection: "",
    operation: "",
    outcome: "",
    hours: "",
  });
  const [debouncedFilter] = useDebouncedValue(filter, 200);
  const [cursorStack, setCursorStack] = useState<number[]>([]);
  const [selectedRecord, setSelectedRecord] = useState<AuditRecordInfo>();
  const auditQuery = useOperationQuery(
    "audit",
    {
      ...debouncedFilter,
      hours: Number(debouncedFilter.hours) || null,
      workspace,
      before: cursorStack.at(-1),
    },
    { isPolling: true, isPaged: true },
  );
  const renderCallCell = (record: AuditRecordInfo) => (
    <UnstyledButton className="stretched-link" w="100%" onClick={() => setSelectedRecord(record)}>
      <Text size="sm" fw={550} truncate>
        {record.operation}
      </Text>
      <Text size="xs" c="dimmed" truncate>
        {record.message || record.detail}
      </Text>
    </UnstyledButton>
  );
  const renderConnectionCell = (record: AuditRecordInfo) => (
    <Text component="div" size="sm" maw={200} truncate>
      {record.connection}
      {!workspace && record.workspace && <SecondaryText>in {record.workspace}</SecondaryText>}
    </Text>
  );
  return (
    <Stack gap="sm">
      <AuditFilterBar
        filter={filter}
        onChange={(newFilter) => {
          setFilter(newFilter);
          setCursorStack([]);
        }}
      />
      <QueryBoundary query={auditQuery}>
        {({ records, next_before }) => (
          <>
            {records.length === 0 ? (
              <EmptyPanel
                icon={<IconListDetails />}
                title={
                  Object.values(debouncedFilter).some(Boolean)
                    ? "No record matches"
                    : "Nothing is recorded yet"
                }
              />
            ) : (
              <ListTable
                label="Audit log"
                hasClickableRows
                items={records}
                columns={[
                  { title: "Call", fillsWidth: true, renderCell: renderCallCell },
                  { title: "Connection", isHiddenOnMobile: true, renderCell: renderConnectionCell },
                  {
                    title: "By",
                    isHiddenOnMobile: true,
                    renderCell: (record) => (
                      <div className="nowrap">
                        {record.user}
                        <SecondaryText>{record.door}</SecondaryText>
                      </div>
                    ),
                  },
                  {
                    title: "Outcome",
                    renderCell: (record) => <OutcomeBadge outcome={record.outcome} />,
                  },
                  {
                    title: "When",
                    isRightAligned: true,
                    isHiddenOnMobile: true,
                    renderCell: (record) => <RelativeTime time={record.at} />,
                  },
                ]}
              />
            )}
            <CursorPagination
              cursorStack={cursorStack}
              nextCursor={next_before}
              onChange={setCursorStack}
            />
          </>
        )}
      </QueryBoundary>
      {selectedRecord && (
        <AuditRecordModal record={selectedRecord} onClose={() => setSelectedRecord(undefined)} />
      )}
    </Stack>
  );
}

export const AuditTab = () => <AuditLog workspace={useWorkspace().name} />;

export function AuditPage() {
  const description = useCurrentUser().isAdmin
    ? "Every call, by people and by agents, refusals included."
    : "Your calls, and your agents'.";
  return (
    <Page title="Audit log" description={description}>
      <AuditLog />
    </Page>
  );
}
