import { init, decompress } from '@bokuweb/zstd-wasm';

await init();
const frame = Buffer.from('KLUv/SAUoQAASGVsbG8gZnJvbSBac3RhbmRhcmQ=', 'base64');
console.log(Buffer.from(decompress(frame)).toString());
