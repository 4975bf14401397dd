// A seccomp filter, in classic BPF, that refuses the system calls that would reach past the namespaces.
import { constants } from "node:os";

const ARCHITECTURES = {
  x64: { audit: 0xc000003e, socket: 41, socketpair: 53, ioctl: 16, clone: 56, unshare: 272, keys: [248, 249, 250] },
  arm64: { audit: 0xc00000b7, socket: 198, socketpair: 199, ioctl: 29, clone: 220, unshare: 97, keys: [217, 218, 219] },
};
/** Refused whole, since a filter cannot read their arguments in memory. The numbers hold on every architecture. */
const [IO_URING_SETUP, CLONE3] = [425, 435];
const X32_CALLS = 0x40000000;
const CLONE_NEWUSER = 0x10000000;
/** Not vsock, for one, which no network namespace confines. */
const FAMILY = { unix: 1, inet: 2, inet6: 10, netlink: 16 };
const [TIOCSTI, TIOCLINUX] = [0x5412, 0x541c];

type Instruction = [code: number, ifTrue: number, ifFalse: number, operand: number];

const load = (offset: number): Instruction => [0x20, 0, 0, offset];
const [CALL, ARCHITECTURE] = [load(0), load(4)];
/** Loads an argument's low 32 bits, which is all that the kernel reads of the arguments checked here. */
const argument = (index: number): Instruction => load(16 + 8 * index);
const mask = (bits: number): Instruction => [0x54, 0, 0, bits];
const give = (verdict: number): Instruction => [0x06, 0, 0, verdict];
const ALLOW = give(0x7fff0000);
const DENY = give(0x50000 | constants.errno.EPERM);
/** ENOSYS, which makes programs fall back to an older call. */
const ABSENT = give(0x50000 | constants.errno.ENOSYS);

const when = (value: number, ...then: Instruction[]): Instruction[] => [[0x15, 0, then.length, value], ...then];
const unless = (value: number, then: Instruction): Instruction[] => [[0x15, 1, 0, value], then];
const whenAny = (values: number[], then: Instruction): Instruction[] => values.flatMap((value) => when(value, then));

export function seccompFilter(): Uint8Array {
  if (process.arch !== "x64" && process.arch !== "arm64")
    throw new Error(`There is no seccomp filter for ${process.arch}.`);
  const calls = ARCHITECTURES[process.arch];
  // In a user namespace of its own, a command could get around a mount.
  const noUserNamespace = [argument(0), mask(CLONE_NEWUSER), ...when(0, ALLOW), DENY];
  const program = [
    ARCHITECTURE,
    ...unless(calls.audit, ABSENT),
    CALL,
    mask(X32_CALLS),
    ...unless(0, ABSENT),
    CALL,
    ...whenAny([IO_URING_SETUP, CLONE3, ...calls.keys], ABSENT),
    ...when(calls.socket, argument(0), ...whenAny(Object.values(FAMILY), ALLOW), DENY),
    ...when(calls.socketpair, argument(0), ...when(FAMILY.unix, ALLOW), DENY),
    ...when(calls.ioctl, argument(1), ...whenAny([TIOCSTI, TIOCLINUX], DENY), ALLOW),
    ...when(calls.clone, ...noUserNamespace),
    ...when(calls.unshare, ...noUserNamespace),
    ALLOW,
  ];
  const words = program.flatMap(([code, ifTrue, ifFalse, operand]) => [
    code | (ifTrue << 16) | (ifFalse << 24),
    operand,
  ]);
  return new Uint8Array(Uint32Array.from(words).buffer);
}
