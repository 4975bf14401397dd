export const VIEW_ID = "codeMode.sidebar";
