import { setUp } from './lib/set-up.js';

await setUp();
