# The server with its skills. From the top of the repository: docker build -f deploy/kubernetes/Dockerfile .
FROM python:3.12-slim
COPY pyproject.toml README.md /source/
COPY runner /source/runner
COPY policies /source/policies
COPY sandbox_images /source/sandbox_images
RUN pip install --no-cache-dir '/source[kubernetes,redis]'
COPY skills /skills
USER 65532:65532
