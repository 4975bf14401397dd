import { plainClientScenarios } from "./scenarios.ts";

plainClientScenarios();
