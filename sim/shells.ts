/** Each program's tool for commands, and its argument. */
export const SHELLS = { bash: "command", Bash: "command", exec_command: "cmd" };
