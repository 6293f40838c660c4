import { Alert, TextInput } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useRef, useState } from "react";
import { callOperation, useOperationQuery } from "../api.ts";
import { IconInfoCircle } from "../icons.ts";
import type { ConnectionsParseUrlResponse, ConnectorInfo } from "../operations.generated.ts";
import type { Settings } from "./model.ts";

/** The settings that a connection string replaces. Those that the string omits are cleared. */
const connectionStringSettings = ["host", "port", "database", "user", "tls"];

/** Returns true if `value`, entered for the setting `name`, is a complete connection string. */
export const isConnectionString = (name: string, value: string) =>
  connectionStringSettings.includes(name) && /:\/\/.|(password|pwd)\s*=.|:.*@./i.test(value);

/**
 * Parses a connection string with `connections.parse_url` and passes the settings to `onChange`.
 */
export function useConnectionStringParser(
  { type }: ConnectorInfo,
  settings: Settings,
  onChange: (settings: Settings) => void,
) {
  const parseMutation = useMutation({
    mutationFn: (url: string) => callOperation("connections.parse_url", { type, url }),
    gcTime: 0,
  });
  const [hadPassword, setHadPassword] = useState(false);
  // The previous values of the settings that the current connection string has overwritten.
  const overwrittenSettings = useRef<Settings>({});

  const applyParsedSettings = (response: ConnectionsParseUrlResponse) => {
    const clearedEntries = connectionStringSettings
      .filter((key) => settings[key])
      .map((key) => [key, ""]);
    const changes: Settings = { ...Object.fromEntries(clearedEntries), ...response.settings };
    for (const key of Object.keys(changes))
      overwrittenSettings.current[key] ??= settings[key] ?? "";
    onChange({ ...overwrittenSettings.current, ...changes });
    setHadPassword(response.had_password);
  };
  // Parsing an earlier prefix of the string may have copied part of its password into a setting.
  const restoreOverwrittenSettings = () => onChange(overwrittenSettings.current);

  return {
    parseMutation,
    hadPassword,
    /** `isContinuation` is true if `text` is an edit of the previously parsed string. */
    parseText: (text: string, isContinuation = false) => {
      if (!isContinuation) overwrittenSettings.current = {};
      parseMutation.mutate(text, {
        onSuccess: applyParsedSettings,
        onError: restoreOverwrittenSettings,
      });
    },
  };
}

type Props = {
  connector: ConnectorInfo;
  settings: Settings;
  parser: ReturnType<typeof useConnectionStringParser>;
};

/**
 * Displays `settings` as a connection string, formatted by `connections.format_url`. Input may
 * contain a password, so pasted text is never displayed, and typed text is displayed only until
 * blur.
 */
export function ConnectionStringField({
  connector: { type, url_schemes },
  settings,
  parser,
}: Props) {
  const formattedUrlQuery = useOperationQuery(
    "connections.format_url",
    { type, settings },
    { isPaged: true },
  );
  const [typedText, setTypedText] = useState<string>();
  const { error, isPending, data, reset } = parser.parseMutation;
  const isTyping = typedText !== undefined;
  const errorText =
    error &&
    (isTyping
      ? error.message
      : `${error.message} It was discarded because it may contain a password.`);
  const validationMessage = isPending
    ? "The connection string is still being parsed."
    : isTyping && errorText;

  return (
    <>
      <TextInput
        label="Connection string"
        description="Paste one to fill in the fields. It updates when you edit them."
        placeholder={`${url_schemes[0]}://user@host/database`}
        classNames={{ input: "mono" }}
        autoComplete="off"
        spellCheck={false}
        error={errorText}
        ref={(input) => input?.setCustomValidity(validationMessage || "")}
        value={typedText ?? formattedUrlQuery.data?.url ?? ""}
        onChange={({ target: { value }, nativeEvent }) => {
          const { inputType = "", data } = nativeEvent as Partial<InputEvent>;
          const isPasted = inputType.startsWith("insertFrom") || (data?.length ?? 0) > 1;
          setTypedText(isPasted ? undefined : value);
          if (value.trim()) parser.parseText(value, isTyping);
          else reset();
        }}
        onBlur={() => setTypedText(undefined)}
      />
      {data?.warnings.map((warning) => (
        <Alert key={warning} color="yellow" icon={<IconInfoCircle />}>
          {warning}
        </Alert>
      ))}
    </>
  );
}
