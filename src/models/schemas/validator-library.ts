// This validator interprets a schema. Ajv compiles one to code, and a model's schema must not become code in the owner.
export { dereference, validate } from "@cfworker/json-schema";
