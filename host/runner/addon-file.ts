/** isolated-vm's addon, which lies beside the executable. */
export const ADDON_FILE = "code-mode-isolates.node";
