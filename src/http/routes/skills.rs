//! Skills and their versions.

use axum::http::HeaderValue;
use axum::http::header::CONTENT_DISPOSITION;
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::record::Resource;
use crate::api::skill::{
    Bundle, BundledFile, DeletedView, Dialect, MAX_BUNDLE_BYTES, Skill, SkillSource, SkillVersion, SkillView,
    VersionView,
};
use crate::http::extract::{FromRequest, Query};
use crate::http::handling::{Authorization, Beta, Handling};
use crate::http::operation::Operation;
use crate::http::reply::Download;
use crate::http::request::Request;
use crate::http::response::{response, set_header};
use crate::http::{form, gates};
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::Json;
use crate::wire::page::{List, Page, PageQuery};
use crate::workspace::Workspace;
use crate::workspace::resources::skills;

const OLD_DIALECT_BETA: &str = "skills-2025-10-02";
const FILES_PART: &str = "files[]";
const FOR_OWNER: Handling =
    Handling { authorization: Authorization::ApiKeyForbiddingWorkers, beta: Beta::Ignored, ..Handling::API };
/// A worker fetches the skills of its sessions.
const FOR_BOTH: Handling = Handling { authorization: Authorization::AnyKey, ..FOR_OWNER };

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("POST /v1/skills", "Upload a skill", FOR_OWNER, create),
        Operation::new("GET /v1/skills", "List skills", FOR_OWNER, list),
        Operation::new("GET /v1/skills/{skill_id}", "Get a skill", FOR_OWNER, retrieve),
        Operation::new("DELETE /v1/skills/{skill_id}", "Delete a skill", FOR_OWNER, delete),
        Operation::new("POST /v1/skills/{skill_id}/versions", "Upload a version", FOR_OWNER, create_version),
        Operation::new("GET /v1/skills/{skill_id}/versions", "List a skill's versions", FOR_BOTH, list_versions),
        Operation::new("GET /v1/skills/{skill_id}/versions/{version}", "Get a version", FOR_BOTH, retrieve_version),
        Operation::new(
            "DELETE /v1/skills/{skill_id}/versions/{version}",
            "Delete a version",
            FOR_OWNER,
            delete_version,
        ),
        Operation::new(
            "GET /v1/skills/{skill_id}/versions/{version}/content",
            "Download a version",
            FOR_BOTH,
            download,
        ),
    ]
}

fn dialect(request: &Request) -> Dialect {
    if gates::has_beta(&request.head.headers, OLD_DIALECT_BETA) { Dialect::Old } else { Dialect::Current }
}

struct Upload {
    bundle: Bundle,
    label: Option<String>,
}

impl FromRequest for Upload {
    fn read(request: &Request) -> ApiResult<Self> {
        ensure(request.body.len() <= MAX_BUNDLE_BYTES, || {
            ApiError::new(413, format_args!("A skill's upload may have at most {} MB", MAX_BUNDLE_BYTES >> 20))
        })?;
        let label_part = if dialect(request) == Dialect::Old { "display_title" } else { "display_name" };
        let required = || ApiError::field(FILES_PART, "Field required").hint("each file's part must be named files[]");
        let mut files = Vec::new();
        let mut label = None;
        for part in form::read(request)? {
            match part.name.as_str() {
                FILES_PART => files.push(BundledFile::new(part.filename, part.content)),
                "files" => return Err(required()),
                name if name == label_part => label = Some(part.text()?),
                // Observed for the label of the other dialect.
                _ => {}
            }
        }
        ensure(!files.is_empty(), required)?;
        let bundle = Bundle::of_upload(files)?;
        bundle.manifest.check_framing()?;
        Ok(Self { bundle, label })
    }

    fn describe(_: &mut SchemaGenerator) -> Value {
        let files = json!({ "type": "array", "items": { "type": "string", "format": "binary" } });
        let label = json!({ "type": "string" });
        form::describe(FILES_PART, json!({ FILES_PART: files, "display_name": label, "display_title": label }))
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(bound = "")]
#[schemars(rename = "{T}List", bound = "T: JsonSchema")]
struct Listed<T> {
    #[serde(flatten)]
    page: Page<T>,
    /// In the old dialect only.
    #[serde(skip_serializing_if = "Option::is_none")]
    has_more: Option<bool>,
}

fn listed<T>(page: Page<T>, dialect: Dialect) -> Json<Listed<T>> {
    Json::of(&Listed { has_more: (dialect == Dialect::Old).then(|| page.has_more()), page })
}

fn newest_first(name: &'static str) -> List {
    List { max_limit: 1000, omits_last_cursor: false, ..List::newest_first(name) }
}

fn create(
    workspace: &mut Workspace,
    request: &Request,
    Upload { bundle, label }: Upload,
) -> ApiResult<Json<SkillView>> {
    Ok(Json::sorted(&skills::create(&mut workspace.resources, bundle, label, dialect(request))?))
}

#[derive(Deserialize, JsonSchema)]
struct ListQuery {
    limit: Option<i64>,
    page: Option<String>,
    source: Option<SkillSource>,
}

fn list(
    workspace: &mut Workspace,
    request: &Request,
    Query(query): Query<ListQuery>,
) -> ApiResult<Json<Listed<SkillView>>> {
    let (ListQuery { limit, page, source }, dialect) = (query, dialect(request));
    let page = request.page(workspace, newest_first(Skill::TYPE), PageQuery { limit, page }, |workspace, paging| {
        let resources = &workspace.resources;
        Ok(skills::list(resources, paging, source).into_page(|skill| Json::sorted(&SkillView::of(skill, dialect))))
    })?;
    Ok(listed(page, dialect))
}

/// Reads the skill that the path names.
fn with_skill<T>(
    workspace: &mut Workspace,
    request: &Request,
    read: impl FnOnce(&Skill, Dialect) -> ApiResult<T>,
) -> ApiResult<T> {
    read(skills::find(&workspace.resources, request.param("skill_id")?)?, dialect(request))
}

fn retrieve(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<SkillView>> {
    with_skill(workspace, request, |skill, dialect| Ok(Json::sorted(&SkillView::of(skill, dialect))))
}

fn delete(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<DeletedView>> {
    let skill = skills::delete(&mut workspace.resources, request.param("skill_id")?, dialect(request))?;
    Ok(Json::of(&DeletedView::of_skill(&skill, dialect(request))))
}

fn create_version(workspace: &mut Workspace, request: &Request, upload: Upload) -> ApiResult<Json<VersionView>> {
    let id = request.param("skill_id")?;
    Ok(Json::of(&skills::add_version(&mut workspace.resources, id, upload.bundle, dialect(request))?))
}

fn list_versions(
    workspace: &mut Workspace,
    request: &Request,
    Query(query): Query<PageQuery>,
) -> ApiResult<Json<Listed<VersionView>>> {
    let page = request.page(workspace, newest_first(SkillVersion::TYPE), query, |workspace, paging| {
        with_skill(workspace, request, |skill, dialect| {
            let cut = paging.cut_short_list(skill.versions.iter().map(|version| (version.created_at.0, version)));
            Ok(cut.into_page(|version| Json::of(&VersionView::of(skill, version, dialect))))
        })
    })?;
    Ok(listed(page, dialect(request)))
}

fn retrieve_version(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<VersionView>> {
    with_skill(workspace, request, |skill, dialect| {
        Ok(Json::of(&VersionView::of(skill, skill.version(request.param("version")?, dialect)?, dialect)))
    })
}

fn delete_version(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<DeletedView>> {
    let (id, key, dialect) = (request.param("skill_id")?, request.param("version")?, dialect(request));
    let version = skills::delete_version(&mut workspace.resources, id, key, dialect)?;
    Ok(Json::of(&DeletedView::of_version(&version, dialect)))
}

fn download(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Download> {
    let key = request.param("version")?;
    let bundle =
        with_skill(workspace, request, |skill, dialect| Ok(skill.pinned_version(key, dialect)?.bundle.clone()))?;
    let mut response = response(HeaderValue::from_static("application/zip"), bundle.to_zip()?);
    set_header(&mut response, CONTENT_DISPOSITION, &format!("attachment; filename=\"{}.zip\"", bundle.manifest.name));
    Ok(Download(response))
}
