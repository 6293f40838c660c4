import { createContext, use } from "react";
import type { UsersMeResponse } from "./operations.generated.ts";

export const CurrentUserContext = createContext<UsersMeResponse | null>(null);

export function useCurrentUser() {
  const currentUser = use(CurrentUserContext);
  if (!currentUser)
    throw new Error("`useCurrentUser` was called outside a `CurrentUserContext` provider.");
  return { ...currentUser, isAdmin: currentUser.role === "admin" };
}
