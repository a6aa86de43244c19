// Identifies a photo, with nothing of Faceward's but the protos. Exits with 0 on MATCH alone.
//
//     export FACEWARD_API_KEY=$(faceward key create front-door)
//     npm install && node identify.js PHOTO

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const { FACEWARD_API_KEY, FACEWARD_TLS_CA, FACEWARD_TARGET = "127.0.0.1:50051" } = process.env;

const definition = protoLoader.loadSync("faceward/v1/service.proto", {
  includeDirs: [fileURLToPath(new URL("../../protos", import.meta.url))],
  enums: String,
  defaults: true,
});
const { FacewardService } = grpc.loadPackageDefinition(definition).faceward.v1;

const isLocal = /^(127\.0\.0\.1|localhost):/.test(FACEWARD_TARGET);
const credentials =
  isLocal && !FACEWARD_TLS_CA
    ? grpc.credentials.createInsecure()
    : grpc.credentials.createSsl(FACEWARD_TLS_CA ? readFileSync(FACEWARD_TLS_CA) : null);
const client = new FacewardService(FACEWARD_TARGET, credentials);

const metadata = new grpc.Metadata();
metadata.set("authorization", `Bearer ${FACEWARD_API_KEY}`);
const request = { photo: readFileSync(process.argv[2]) };

client.identify(request, metadata, { deadline: Date.now() + 10_000 }, (error, response) => {
  client.close();
  if (error) {
    const [reason = grpc.status[error.code]] = error.metadata.get("faceward-reason");
    console.error(`${reason}: ${error.details}`);
    process.exitCode = 1;
    return;
  }
  const { decision, personId, reason, liveness } = response.result;
  console.log(JSON.stringify({ decision, personId, reason, liveness }));
  process.exitCode = decision === "DECISION_MATCH" ? 0 : 3;
});
