import {
  Box,
  Button,
  type ButtonProps,
  CopyButton,
  Group,
  Modal,
  type ModalProps,
  Pagination,
  Stack,
  Text,
} from "@mantine/core";
import { type ReactNode, useEffect, useState } from "react";
import { useApiMutation } from "../api.ts";
import { IconCheck, IconCopy } from "../icons.ts";
import { ErrorAlert } from "./feedback.tsx";

export function CodeBlock({ text, label }: { text: string; label: string }) {
  return (
    <pre className="code-block mono" tabIndex={0} role="group" aria-label={label}>
      {text}
    </pre>
  );
}

export function CopyTextButton({ text }: { text: string }) {
  return (
    <CopyButton value={text}>
      {({ copied, copy }) => (
        <Button
          size="xs"
          variant="default"
          onClick={copy}
          leftSection={copied ? <IconCheck size={14} /> : <IconCopy size={14} />}
        >
          {copied ? "Copied" : "Copy"}
        </Button>
      )}
    </CopyButton>
  );
}

export function CopyableCodeBlock({ text, label }: { text: string; label: string }) {
  return (
    <Stack gap={6}>
      <Group justify="space-between" wrap="nowrap">
        <Text size="sm" fw={500} style={{ overflowWrap: "anywhere" }}>
          {label}
        </Text>
        <Box flex="none">
          <CopyTextButton text={text} />
        </Box>
      </Group>
      <CodeBlock text={text} label={label} />
    </Stack>
  );
}

/** A modal that is open while it is mounted. It restores the previous focus on unmount. */
export function ModalWindow(props: Omit<ModalProps, "opened">) {
  const [previousActiveElement] = useState(document.activeElement);
  useEffect(
    () => () =>
      previousActiveElement instanceof HTMLElement ? previousActiveElement.focus() : undefined,
    [previousActiveElement],
  );
  return <Modal opened {...props} />;
}

type FormDialogProps = {
  title: string;
  confirmLabel: string;
  isDestructive?: boolean;
  onConfirm: () => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
};

/** A modal form or confirmation. Calls `onClose` after `onConfirm` succeeds. */
export function FormDialog({
  title,
  confirmLabel,
  isDestructive,
  onConfirm,
  onClose,
  children,
}: FormDialogProps) {
  const confirmMutation = useApiMutation(onConfirm, { hasInlineError: true, awaitsRefetch: false });
  return (
    <ModalWindow title={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          confirmMutation.mutate(undefined, { onSuccess: onClose });
        }}
      >
        <Stack>
          {children}
          <ErrorAlert error={confirmMutation.error} />
          <Group justify="end" gap="xs">
            <Button variant="default" onClick={onClose}>
              Cancel
            </Button>
            <Button
              type="submit"
              color={isDestructive ? "red.8" : undefined}
              loading={confirmMutation.isPending}
            >
              {confirmLabel}
            </Button>
          </Group>
        </Stack>
      </form>
    </ModalWindow>
  );
}

type DestructiveButtonProps = ButtonProps & {
  actionLabel: string;
  targetName: string;
  effectDescription: string;
  onConfirm: () => Promise<unknown>;
};

/**
 * A button for an irreversible action. It opens a confirmation dialog before calling `onConfirm`.
 */
export function DestructiveButton({
  actionLabel,
  targetName,
  effectDescription,
  onConfirm,
  ...buttonProps
}: DestructiveButtonProps) {
  const [isConfirming, setIsConfirming] = useState(false);
  return (
    <>
      <Button variant="subtle" color="red" {...buttonProps} onClick={() => setIsConfirming(true)}>
        {actionLabel}
      </Button>
      {isConfirming && (
        <FormDialog
          isDestructive
          title={`${actionLabel} ${targetName}?`}
          confirmLabel={actionLabel}
          onConfirm={onConfirm}
          onClose={() => setIsConfirming(false)}
        >
          <Text size="sm">{effectDescription}</Text>
        </FormDialog>
      )}
    </>
  );
}

type OffsetPaginationProps = {
  offset: number;
  pageSize: number;
  totalCount: number;
  onChange: (offset: number) => void;
};

export function OffsetPagination({
  offset,
  pageSize,
  totalCount,
  onChange,
}: OffsetPaginationProps) {
  if (totalCount <= pageSize) return null;
  const [firstText, lastText, totalText] = [
    offset + 1,
    Math.min(offset + pageSize, totalCount),
    totalCount,
  ].map((number) => number.toLocaleString("en"));
  return (
    <Group justify="space-between">
      <Text size="sm" c="dimmed">{`${firstText}–${lastText} of ${totalText}`}</Text>
      <Pagination
        size="sm"
        total={Math.ceil(totalCount / pageSize)}
        value={offset / pageSize + 1}
        onChange={(page) => onChange((page - 1) * pageSize)}
        getControlProps={(control) => ({ "aria-label": `${control} page` })}
      />
    </Group>
  );
}

type CursorPaginationProps<T> = {
  cursorStack: T[];
  nextCursor: T | undefined;
  onChange: (cursorStack: T[]) => void;
};

/**
 * Paginates a list sorted newest first. `cursorStack` contains the start cursor of each visited
 * page after the first.
 */
export function CursorPagination<T>({
  cursorStack,
  nextCursor,
  onChange,
}: CursorPaginationProps<T>) {
  if (cursorStack.length === 0 && nextCursor === undefined) return null;
  return (
    <Group justify="end" gap="xs">
      <Button
        size="xs"
        variant="default"
        disabled={!cursorStack.length}
        onClick={() => onChange(cursorStack.slice(0, -1))}
      >
        Newer
      </Button>
      <Button
        size="xs"
        variant="default"
        disabled={nextCursor === undefined}
        onClick={() => nextCursor !== undefined && onChange([...cursorStack, nextCursor])}
      >
        Older
      </Button>
    </Group>
  );
}
