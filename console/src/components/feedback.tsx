import {
  Alert,
  type AlertProps,
  Badge,
  Button,
  Code,
  EmptyState,
  Paper,
  Skeleton,
  Stack,
  Text,
} from "@mantine/core";
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { ApiError } from "../api.ts";
import { formatRelativeTime, formatSentenceCase } from "../format.ts";
import { IconAlertCircle, IconAlertTriangle } from "../icons.ts";

/** Renders a broker message, with each backtick-quoted span as inline code. */
export function MessageText({ children }: { children: string }) {
  return children
    .split(/`([^`]+)`/)
    .map((segment, i) => (i % 2 ? <Code key={i}>{segment}</Code> : segment));
}

/** Returns false if the next action `action` is a CLI command or mentions a CLI flag. */
const isBrowserAction = (action: string) => !/^`?(penstock|connection) |(^| )--[a-z]/.test(action);

export function ErrorAlert({ error, onRetry }: { error: Error | null; onRetry?: () => void }) {
  if (!error) return null;
  const nextActions = (error instanceof ApiError ? error.nextActions : []).filter(isBrowserAction);
  return (
    <Alert color="red" icon={<IconAlertCircle />} style={{ overflowWrap: "anywhere" }}>
      <Stack gap={6} align="start">
        <Text size="sm" fw={550}>
          <MessageText>{error.message}</MessageText>
        </Text>
        {nextActions.map((action) => (
          <Text size="sm" key={action}>
            <MessageText>{action}</MessageText>
          </Text>
        ))}
        {onRetry && (
          <Button size="xs" variant="default" onClick={onRetry}>
            Try again
          </Button>
        )}
      </Stack>
    </Alert>
  );
}

export const WarningAlert = (props: AlertProps) => (
  <Alert
    color="yellow"
    role="status"
    icon={<IconAlertTriangle />}
    style={{ overflowWrap: "anywhere" }}
    {...props}
  />
);

export function LoadingSkeleton() {
  return (
    <Stack gap="sm" role="status" aria-label="Loading">
      {[100, 100, 70].map((width, i) => (
        <Skeleton key={i} height={44} width={`${width}%`} />
      ))}
    </Stack>
  );
}

type QueryBoundaryProps<T> = { query: UseQueryResult<T>; children: (data: T) => ReactNode };

/**
 * Renders the loading state, error and data of `query`. After a failed refetch, `children` stay
 * mounted with the cached data, so form input is preserved.
 */
export function QueryBoundary<T>({ query, children }: QueryBoundaryProps<T>) {
  if (query.isPending) return <LoadingSkeleton />;
  return (
    <>
      <ErrorAlert error={query.error} onRetry={() => void query.refetch()} />
      {query.data !== undefined && children(query.data)}
    </>
  );
}

type EmptyPanelProps = { icon: ReactNode; title: string; children?: ReactNode; action?: ReactNode };

export function EmptyPanel({ icon, title, children, action }: EmptyPanelProps) {
  return (
    <Paper py={48} px="md">
      <EmptyState
        size="sm"

        variant="light"
        icon={icon}
        title={title}
        description={children}
      >
        {action && <EmptyState.Actions mt="sm">{action}</EmptyState.Actions>}
      </EmptyState>
    </Paper>
  );
}

const outcomeColors: Record<string, string> = {
  ok: "teal",
  running: "brand",
  cancelled: "gray",
  not_run: "gray",
};

/** `outcome` is "ok", a status such as "running", or an error code. */
export function OutcomeBadge({ outcome }: { outcome: string }) {
  return (
    <Badge color={outcomeColors[outcome] ?? "red"}>
      {outcome === "ok" ? "OK" : formatSentenceCase(outcome)}
    </Badge>
  );
}

export function RelativeTime({ time }: { time: string }) {
  const date = new Date(time);
  return (
    <time className="nowrap above-stretched-link" dateTime={time} title={date.toLocaleString()}>
      {formatRelativeTime(date)}
    </time>
  );
}
