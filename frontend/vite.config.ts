import react from "@vitejs/plugin-react";
import { defineConfig } from "vitest/config";

// `npm run dev` forwards the API to a running `tarn serve`.
const server = process.env.TARN_URL ?? "http://127.0.0.1:8480";

export default defineConfig({
  plugins: [react()],
  build: {
    outDir: "dist/app",
    // The content security policy allows no data: fonts.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 900,
    reportCompressedSize: false,
    // Libraries carry directives for React's compiler and server components, which mean nothing here.
    rolldownOptions: {
      onLog: (level, log, show) => (log.code === "MODULE_LEVEL_DIRECTIVE" ? undefined : show(level, log)),
    },
  },
  server: {
    proxy: { "/api": { target: server, ws: true } },
  },
  test: { include: ["src/**/*.test.{ts,tsx}"] },
});
