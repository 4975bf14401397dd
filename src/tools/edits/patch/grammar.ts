/**
 * The patch format in Lark, for a provider that holds the model to a grammar. `parsePatch` takes more than this, such as
 * a patch in a here-document. Each terminal is one whole line, so no two can match the same text.
 */
export const PATCH_GRAMMAR = String.raw`start: "*** Begin Patch\n" (add | delete | update)+ "*** End Patch" "\n"?
add: /\*\*\* Add File: .+\n/ ADDED*
delete: /\*\*\* Delete File: .+\n/
update: /\*\*\* Update File: .+\n/ (MOVE hunks? | hunks)
hunks: (/@@( .+)?\n/ | /[ -].*\n/ | ADDED)+ "*** End of File\n"?
MOVE: /\*\*\* Move to: .+\n/
ADDED: /\+.*\n/`;
