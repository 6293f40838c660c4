const systemCallNumbers =
  process.arch === "arm64"
    ? { flock: 32, fsync: 82, setgroups: 159 }
    : { flock: 73, fsync: 74, setgroups: 116 };

/**
 * Builds a BPF program for `bwrap --seccomp` that skips the system call `name` and returns `errno`.
 */
export function buildSeccompFilter(name: keyof typeof systemCallNumbers, errno: number) {
  const instructions = [
    [0x20, 0, 0, 0], // Load the system call number.
    [0x15, 0, 1, systemCallNumbers[name]],
    [0x06, 0, 0, 0x00050000 | errno],
    [0x06, 0, 0, 0x7fff0000], // Allow.
  ];
  return Uint32Array.from(
    instructions.flatMap(([opcode, jumpIfTrue, jumpIfFalse, operand]) => [
      opcode | (jumpIfTrue << 16) | (jumpIfFalse << 24),
      operand,
    ]),
  );
}
