// Takes the logins out of a tool's configuration, and leaves the rest, such as which registry it uses.

const SECRET_WORD = "auth(?!or(?!iz))|passw|passphrase|secret|token|credential|api[-_]?key|private[-_]?key|extraheader";
/** `NAME = value`, `NAME: value` or `"NAME" value`, also as a comment, where people keep old logins. */
const SETTING = new RegExp(
  `^(?![ \\t]*[[<])[^=\\n]{0,300}?(?:${SECRET_WORD}|(?:key|pass|pwd?)\\b)[\\w.-]*["']?(?:[ \\t]*=|:[ \\t]|[ \\t]+")` +
    `[ \\t]*(?:"""[^]*?"""|'''[^]*?''')?(?:\\\\\\r?\\n|.)*`,
  "gim",
);
/** In a table on one line, or in a script that git runs for a login. */
const INLINE = new RegExp(`((?:${SECRET_WORD})[\\w-]*[ \\t]*=[ \\t]*)(?:(["'])[^"'\\n]*\\2|[^\\s"';,}]+)`, "gi");
const XML_ELEMENT = new RegExp(`<(httpHeaders|[\\w.-]*(?:${SECRET_WORD})[\\w.-]*)>[^]*?</\\1>`, "gi");
const XML_PAIR = new RegExp(`<add\\s+key="[^"]*(?:${SECRET_WORD})[^>]*>`, "gi");
/** The user of an ssh URL is no secret, and git needs it. */
const URL_LOGIN = /(?<!ssh):\/\/[^/\s"'<>]*@/gi;

export function withoutLogins(text: string): string {
  const withoutUrlLogins = text.replace(URL_LOGIN, "://");
  if (/^\s*</.test(text)) return withoutUrlLogins.replace(XML_ELEMENT, "").replace(XML_PAIR, "");
  return withoutUrlLogins.replace(SETTING, "").replace(INLINE, "$1$2$2");
}
