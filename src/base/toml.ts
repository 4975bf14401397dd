// Loaded with import(), when the first TOML file is read.
export { parse as parseToml, TomlError } from "smol-toml";
