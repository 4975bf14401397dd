import type * as vscode from "vscode";

/** The sidebar's page. It runs our one script, and can neither load from nor connect to anywhere else. */
export function sidebarPage(webview: vscode.Webview, assets: vscode.Uri): string {
  const base = webview.asWebviewUri(assets).toString();
  const nonce = crypto.randomUUID();
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    `font-src ${webview.cspSource}`,
    "img-src data:",
    "media-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Code Mode</title>
    <link rel="stylesheet" href="${base}/sidebar.css">
    <script defer nonce="${nonce}" src="${base}/sidebar.js"></script>
  </head>
  <body></body>
</html>`;
}
