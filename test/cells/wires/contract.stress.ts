import { describe } from "vitest";
import { largeCallsContract, largeStoreContract } from "./contract.ts";
import { onPort } from "./hosts.ts";
import { SCHEMES } from "./support.ts";

describe.each(SCHEMES)("our host over %s", (scheme) => {
  largeCallsContract(onPort(scheme));
  largeStoreContract(onPort(scheme));
});
