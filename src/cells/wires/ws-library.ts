// Loaded on demand, as a bundle of its own.
export { WebSocket, WebSocketServer } from "ws";
