import * as z from "zod";

const id = z.string().min(1).max(256);

/** A UUID, which also makes it safe as a folder name. */
export const ThreadId = z.uuid().brand<"ThreadId">();
export type ThreadId = z.infer<typeof ThreadId>;

export const TurnId = id.brand<"TurnId">();
export type TurnId = z.infer<typeof TurnId>;

export const ItemId = id.brand<"ItemId">();
export type ItemId = z.infer<typeof ItemId>;

/** One tool call, as its caller (a model or a cell) names it. */
export const CallId = id.brand<"CallId">();
export type CallId = z.infer<typeof CallId>;

/** A cell as the model and the person see it: `3` in generation 1, `g2:3` after that. */
export const CellId = id.brand<"CellId">();
export type CellId = z.infer<typeof CellId>;

/** One question that the owner puts to the person. */
export const RequestId = id.brand<"RequestId">();
export type RequestId = z.infer<typeof RequestId>;

export const SessionId = id.brand<"SessionId">();
export type SessionId = z.infer<typeof SessionId>;
