/**
 * A cell that ends with a bare expression returns `{ [LAST_VALUE]: value, mayAct }`, so a promise is not awaited.
 * It has a file of its own because the code inside an isolate needs it, and must not load the parser.
 */
export const LAST_VALUE = "last value of the cell";
