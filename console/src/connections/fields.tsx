import {
  ActionIcon,
  Anchor,
  Button,
  Grid,
  PasswordInput,
  Select,
  Textarea,
  TextInput,
} from "@mantine/core";
import { useState } from "react";
import { ModalWindow } from "../components/controls.tsx";
import { MessageText } from "../components/feedback.tsx";
import { DirectoryBrowser } from "../components/DirectoryBrowser.tsx";
import { IconFolderOpen } from "../icons.ts";
import type { CredentialInfo, SettingInfo } from "../operations.generated.ts";
import { useCurrentUser } from "../session.ts";
import type { SecretChange } from "./model.ts";

type FieldProps = { setting: SettingInfo; value: string; onChange: (value: string) => void };

const getInputProps = ({ label, help, required, default: defaultValue }: SettingInfo) => ({
  label,
  description: help && <MessageText>{help}</MessageText>,
  required: required && !defaultValue,
  placeholder: defaultValue,
  autoComplete: "off",
  spellCheck: false,
});

function HostPathField({ setting, value, onChange }: FieldProps) {
  const { isAdmin } = useCurrentUser();
  const [browserPath, setBrowserPath] = useState<string>();
  const selectPath = (path: string) => {
    onChange(path);
    setBrowserPath(undefined);
  };
  const isDirectorySetting = setting.kind === "host_folder";
  return (
    <>
      <TextInput
        {...getInputProps(setting)}
        {...(!isAdmin && {
          disabled: true,
          description: "Only an admin can set a path on the host.",
        })}
        value={value}
        onChange={({ target }) => onChange(target.value)}
        rightSection={
          isAdmin && (
            <ActionIcon
              variant="subtle"
              aria-label={`Browse for ${setting.label}`}
              onClick={() => setBrowserPath(value)}
            >
              <IconFolderOpen size={18} />
            </ActionIcon>
          )
        }
      />
      {browserPath !== undefined && (
        <ModalWindow
          centered={false}
          size="xl"
          title={isDirectorySetting ? "Choose a folder" : "Choose a file"}
          onClose={() => setBrowserPath(undefined)}
        >
          <DirectoryBrowser
            key={browserPath}
            operation="files.list_host"
            path={browserPath}
            onOpenDirectory={setBrowserPath}
            onOpenFile={isDirectorySetting ? undefined : selectPath}
            renderActions={(path) =>
              isDirectorySetting && (
                <Button flex="none" onClick={() => selectPath(path)}>
                  Use this folder
                </Button>
              )
            }
          />
        </ModalWindow>
      )}
    </>
  );
}

export function SettingField(props: FieldProps) {
  const { setting, value, onChange } = props;
  if (setting.kind === "host_file" || setting.kind === "host_folder")
    return <HostPathField {...props} />;
  if (setting.kind === "choice" || setting.kind === "boolean") {
    return (
      <Select
        {...getInputProps(setting)}
        placeholder={setting.default || (setting.required ? "Choose" : "Default")}
        clearable
        clearButtonProps={{ "aria-label": "Use the default" }}
        data={setting.kind === "choice" ? setting.choices : ["true", "false"]}
        value={value || null}
        onChange={(choice) => onChange(choice ?? "")}
      />
    );
  }
  const Input = setting.multiline ? Textarea : TextInput;
  return (
    <Input
      {...getInputProps(setting)}
      inputMode={setting.kind === "integer" ? "numeric" : "text"}
      value={value}
      onChange={({ target }: { target: { value: string } }) => onChange(target.value)}
    />
  );
}

type SecretFieldProps = {
  setting: SettingInfo;
  savedCredential: CredentialInfo | undefined;
  change: SecretChange | undefined;
  required: boolean;
  onChange: (change: SecretChange | undefined) => void;
};

/** A write-only input. The broker returns only the location of a stored secret, never its value. */
export function SecretField({
  setting,
  savedCredential,
  change,
  required,
  onChange,
}: SecretFieldProps) {
  const { isAdmin } = useCurrentUser();
  const retainedCredential = change === null ? undefined : savedCredential;
  const source =
    change?.variable !== undefined
      ? "env"
      : (change?.store ?? retainedCredential?.store ?? "keyring");
  const isStored = retainedCredential !== undefined && retainedCredential.store !== "env";

  const selectSource = (newSource: string | null) => {
    if (newSource === "env") return onChange({ variable: retainedCredential?.variable ?? "" });
    if (newSource === "keyring" || newSource === "file")
      onChange({ store: newSource, value: change?.value });
  };
  const secretProps = {
    ...getInputProps(setting),
    required: required && !retainedCredential,
    autoComplete: "new-password",
    placeholder: isStored
      ? "Stored. Type to replace it."
      : change === null
        ? "Deleted when you save"
        : "",
    value: change?.value ?? "",
    onChange: ({ target }: { target: { value: string } }) =>
      onChange({ store: change?.store, value: target.value || undefined }),
  };

  return (
    <Grid gap="sm">
      <Grid.Col span={{ base: 12, xs: 7 }}>
        {source === "env" ? (
          <TextInput
            label={`${setting.label}: variable`}
            description="The variable's name. Run a penstock command in a shell where it is set."
            required
            disabled={!isAdmin}
            classNames={{ input: "mono" }}
            value={change?.variable ?? retainedCredential?.variable ?? ""}
            onChange={({ target }) => onChange({ variable: target.value })}
          />
        ) : setting.multiline ? (
          <Textarea {...secretProps} rows={3} resize="vertical" />
        ) : (
          <PasswordInput {...secretProps} />
        )}
      </Grid.Col>
      <Grid.Col span={{ base: 12, xs: 5 }}>
        <Select
          label="Kept in"
          value={source}
          onChange={selectSource}
          data={[
            { value: "keyring", label: "OS keyring" },
            { value: "file", label: "Owner-only file" },
            { value: "env", label: "Environment variable", disabled: !isAdmin },
          ]}
        />
        {savedCredential && (
          <Anchor
            component="button"
            type="button"
            size="xs"
            onClick={() => onChange(retainedCredential ? null : undefined)}
          >
            {retainedCredential ? "Delete this secret" : "Keep this secret"}
          </Anchor>
        )}
      </Grid.Col>
    </Grid>
  );
}
