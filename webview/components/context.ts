import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Sidebar } from "../state/sidebar.ts";

export const SidebarContext = createContext<Sidebar | null>(null);

export function useSidebar(): Sidebar {
  return useContext(SidebarContext) as Sidebar;
}
