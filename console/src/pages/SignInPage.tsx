import {
  Anchor,
  Button,
  Center,
  Code,
  Group,
  Paper,
  PasswordInput,
  Stack,
  Text,
  TextInput,
  Title,
} from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { Link, Navigate, useLocation } from "react-router";
import logo from "../../../packaging/penstock.svg";
import { openSession, postJson, useOneShotQuery } from "../api.ts";
import { LoadingSkeleton, ErrorAlert } from "../components/feedback.tsx";

export function BrandLogo() {
  return (
    <Group gap={10} wrap="nowrap">
      <img src={logo} alt="" width={28} height={28} />
      <Text fw={650} size="lg" lts="-0.02em">
        Penstock
      </Text>
    </Group>
  );
}

function CenteredLayout({ title, children }: { title: string; children: ReactNode }) {
  return (
    <Center component="main" mih="100dvh" p="md">
      <title>{`${title} · Penstock`}</title>
      <Stack w={400} maw="100%" align="center" gap="lg">
        <BrandLogo />
        <Paper w="100%" p="xl" shadow="xs">
          <Stack>
            <Title order={1} fz="xl">
              {title}
            </Title>
            {children}
          </Stack>
        </Paper>
      </Stack>
    </Center>
  );
}

/** Rendered instead of the requested page until the user signs in, so that the URL is preserved. */
export function SignInPage() {
  const [name, setName] = useState("");
  const [password, setPassword] = useState("");
  const signInMutation = useMutation({
    mutationFn: () => openSession("password", { name, password }),
  });
  return (
    <CenteredLayout title="Sign in">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          signInMutation.mutate();
        }}
      >
        <Stack>
          <TextInput
            label="Name"
            required
            withAsterisk={false}
            autoFocus
            autoComplete="username"
            autoCapitalize="none"
            value={name}
            onChange={(event) => setName(event.target.value)}
          />
          <PasswordInput
            label="Password"
            required
            withAsterisk={false}
            autoComplete="current-password"
            value={password}
            onChange={(event) => setPassword(event.target.value)}
          />
          <ErrorAlert error={signInMutation.error} />
          <Button type="submit" loading={signInMutation.isPending}>
            Sign in
          </Button>
        </Stack>
      </form>
      <Text size="sm" c="dimmed">
        Running Penstock yourself? Run <Code>penstock ui</Code> in a terminal to sign in without a
        password, then come back to this tab.
      </Text>
    </CenteredLayout>
  );
}

export function ErrorPage({ title, error }: { title: string; error: Error }) {
  return (
    <CenteredLayout title={title}>
      <ErrorAlert error={error} />
      <Anchor component={Link} to="/" size="sm" reloadDocument>
        Go to the console
      </Anchor>
    </CenteredLayout>
  );
}

export function OneTimeLinkPage() {
  const token = useLocation().hash.slice(1);
  const signInQuery = useOneShotQuery(token, () => openSession("link", { token }).then(() => true));
  if (signInQuery.error) return <ErrorPage title="Could not sign in" error={signInQuery.error} />;
  return signInQuery.data ? <Navigate to="/" replace /> : null;
}

export function NewPasswordFields({ onChange }: { onChange: (password: string) => void }) {
  const [password, setPassword] = useState("");
  const [confirmation, setConfirmation] = useState("");
  const inputProps = { required: true, withAsterisk: false, autoComplete: "new-password" };
  return (
    <>
      <PasswordInput
        {...inputProps}
        label="New password"
        description="At least 12 characters."
        value={password}
        onChange={({ target }) => {
          setPassword(target.value);
          onChange(target.value);
        }}
      />
      <PasswordInput
        {...inputProps}
        label="Repeat the password"
        value={confirmation}
        onChange={({ target }) => setConfirmation(target.value)}
        ref={(input) =>
          input?.setCustomValidity(password === confirmation ? "" : "The passwords do not match.")
        }
      />
    </>
  );
}

export function InvitationPage() {
  const token = useLocation().hash.slice(1);
  const [password, setPassword] = useState("");
  const invitationQuery = useOneShotQuery(token, () =>
    postJson<{ name: string }>("session/invitation", { token }),
  );
  const acceptMutation = useMutation({
    mutationFn: () => openSession("accept", { token, password }),
  });
  if (acceptMutation.isSuccess) return <Navigate to="/" replace />;
  if (invitationQuery.error)
    return <ErrorPage title="Could not open the invitation" error={invitationQuery.error} />;
  return (
    <CenteredLayout title="Choose a password">
      {invitationQuery.data ? (
        <form
          onSubmit={(event) => {
            event.preventDefault();
            acceptMutation.mutate();
          }}
        >
          <Stack>
            <TextInput
              label="Name"
              readOnly
              variant="filled"
              autoComplete="username"
              value={invitationQuery.data.name}
            />
            <NewPasswordFields onChange={setPassword} />
            <ErrorAlert error={acceptMutation.error} />
            <Button type="submit" loading={acceptMutation.isPending}>
              Save and sign in
            </Button>
          </Stack>
        </form>
      ) : (
        <LoadingSkeleton />
      )}
    </CenteredLayout>
  );
}
