// What CI systems say about the run that pi is part of.

import { withoutLogin } from "../errors/masking/urls.ts";

export interface CiRun {
  repository?: string;
  ci_run_id?: string;
  ci_run_url?: string;
  commit?: string;
  branch?: string;
}

const urlFrom = (...parts: (string | undefined)[]): string | undefined =>
  parts.every(Boolean) ? parts.join("") : undefined;

/** GitHub Actions, GitLab CI, CircleCI, Bitbucket Pipelines, Azure Pipelines, Buildkite and Jenkins. */
const SYSTEMS: ((env: NodeJS.ProcessEnv) => CiRun)[] = [
  (env) => ({
    repository: env.GITHUB_REPOSITORY,
    ci_run_id: env.GITHUB_RUN_ID,
    ci_run_url: urlFrom(
      env.GITHUB_SERVER_URL || "https://github.com",
      "/",
      env.GITHUB_REPOSITORY,
      "/actions/runs/",
      env.GITHUB_RUN_ID,
      // A run that is run again keeps its id. `check` tells the tries apart by this.
      ...(Number(env.GITHUB_RUN_ATTEMPT) > 1 ? ["/attempts/", env.GITHUB_RUN_ATTEMPT] : []),
    ),
    commit: env.GITHUB_SHA,
    branch: env.GITHUB_HEAD_REF || env.GITHUB_REF_NAME,
  }),
  (env) => ({
    repository: env.CI_PROJECT_NAME,
    ci_run_id: env.CI_PIPELINE_ID,
    ci_run_url: env.CI_PIPELINE_URL,
    commit: env.CI_COMMIT_SHA,
    branch: env.CI_COMMIT_REF_NAME,
  }),
  (env) => ({
    repository: env.CIRCLE_PROJECT_REPONAME,
    ci_run_id: env.CIRCLE_WORKFLOW_ID,
    ci_run_url: env.CIRCLE_BUILD_URL,
    commit: env.CIRCLE_SHA1,
    branch: env.CIRCLE_BRANCH,
  }),
  (env) => ({
    repository: env.BITBUCKET_REPO_SLUG,
    ci_run_id: env.BITBUCKET_PIPELINE_UUID,
    ci_run_url: urlFrom(env.BITBUCKET_GIT_HTTP_ORIGIN, "/pipelines/results/", env.BITBUCKET_BUILD_NUMBER),
    commit: env.BITBUCKET_COMMIT,
    branch: env.BITBUCKET_BRANCH,
  }),
  (env) => ({
    repository: env.BUILD_REPOSITORY_NAME,
    ci_run_id: env.BUILD_BUILDID,
    ci_run_url: urlFrom(
      env.SYSTEM_COLLECTIONURI,
      env.SYSTEM_TEAMPROJECTID,
      "/_build/results?buildId=",
      env.BUILD_BUILDID,
    ),
    commit: env.BUILD_SOURCEVERSION,
    branch: env.BUILD_SOURCEBRANCH?.replace(/^refs\/heads\//, ""),
  }),
  (env) => ({
    repository: env.BUILDKITE_REPO,
    ci_run_id: env.BUILDKITE_BUILD_ID,
    ci_run_url: env.BUILDKITE_BUILD_URL,
    commit: env.BUILDKITE_COMMIT,
    branch: env.BUILDKITE_BRANCH,
  }),
  (env) => ({
    ci_run_id: env.JENKINS_URL && env.BUILD_TAG,
    ci_run_url: env.BUILD_URL,
    commit: env.GIT_COMMIT,
    branch: env.BRANCH_NAME || env.GIT_BRANCH,
  }),
];

/** Empty outside CI. `repository` is the bare name, without its owner. */
export function ciRun(env: NodeJS.ProcessEnv): CiRun {
  const run = SYSTEMS.map((read) => read(env)).find(({ repository, ci_run_id }) => repository || ci_run_id);
  if (!run) return {};
  const [url, repository] = [run.ci_run_url, run.repository].map((text) => text && withoutLogin(text));
  const name = repository?.split("/").at(-1);
  return { ...run, ci_run_url: url, repository: name?.replace(/\.git$/, "") };
}
